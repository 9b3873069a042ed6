# Looks at the processes of other shells and their scripts.

# tp_alive tests whether process $1, born as $2, still runs.
tp_alive() {
	case $1 in '' | *[!0-9]*) return 1 ;; esac
	if tp_birth "$1"; then
		[ "$tp_born" = "$2" ]
		return
	fi
	# With hidepid, only the refusal of a signal shows root's processes.
	[ ! -e "/proc/$1" ] && [ "${2%/*}" = "$tp_boot" ] || return 1
	case $(LC_ALL=C kill -0 "$1" 2>&1) in *permitted*) return 0 ;; esac
	return 1
}

# tp_running tests whether the script whose files start with $1 is at work,
# and leaves its process in $tp_pid and $tp_since.
tp_running() {
	tp_pid='' tp_since=''
	[ ! -e "$1.rc" ] || return 1
	tp_claimant "$1"
	tp_alive "$tp_pid" "$tp_since"
}

# tp_claimant reads the claim of script $1. Earlier releases named it ID.pid.
tp_claimant() {
	{ read -r tp_pid tp_since <"$1.claim" || read -r tp_pid tp_since <"$1.pid"; } 2>/dev/null
}

# tp_evidence sets $tp_best to whichever of a script's two sets of files knows more.
tp_evidence() {
	tp_best=$1
	if [ ! -s "$1.rc" ] && [ -s "$2.claim" ]; then tp_best=$2; fi
}

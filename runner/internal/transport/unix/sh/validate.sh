# Runs validate_command between the staging of a file and the commit. tfprov
# answers by making $tp_dir/$tp_token.yes or $tp_dir/$tp_token.no.

# tp_validate runs command $3 on staged file $1, which meanwhile has path $2.
# It returns only if the command passes and tfprov still wants the file.
tp_validate() {
	mv -f "$1" "$2" || exit
	tp_say validating
	tp_start_validator "$2" "$3"
	tp_pauses=0
	while kill -0 "$tp_validator" 2>/dev/null; do tp_pause; done
	wait "$tp_validator"
	tp_verdict=$? tp_validator=''
	tp_say verdict "$tp_verdict"
	[ "$tp_verdict" = 0 ] || exit 1
	mv -f "$2" "$1" || exit
	tp_pauses=0
	until [ -e "$tp_dir/$tp_token.yes" ]; do
		[ "$tp_pauses" -lt 1000 ] || exit 75
		tp_pause
	done
}

# tp_start_validator starts command $2 for file $1, in a process group of its own.
tp_start_validator() {
	case $1 in /*) tp_path=$1 ;; *) tp_path=${PWD%/}/${1#./} ;; esac
	# A job under sudo has the login's HOME, where a script has root's.
	tp_home=$HOME
	[ -z "$tp_elevated" ] || tp_home=~root
	tp_text=$2
	# shellcheck disable=SC2016
	set -- /bin/sh -c 'eval "unset tp_command; $tp_command"; exit' validate_command
	if command -v setsid >/dev/null 2>&1; then set -- setsid "$@"; else set -m 2>/dev/null; fi
	HOME=$tp_home TFPROV_STAGED=$tp_path tp_command=$tp_text "$@" </dev/null 2>&1 &
	tp_validator=$!
	set +m
}

# tp_pause waits a moment, and exits if tfprov has given up or is gone.
tp_pause() {
	[ -f "$tp_dir/lib" ] && [ ! -e "$tp_dir/closed" ] && [ ! -e "$tp_dir/$tp_token.no" ] || exit 75
	tp_pauses=$((tp_pauses + 1))
	if [ "$tp_pauses" -lt 30 ]; then tp_nap 0.01; else tp_nap 0.1; fi
}

# tp_end_validator kills a command that is still running, with all that it has started.
tp_end_validator() {
	[ -n "$tp_validator" ] || return 0
	trap '' HUP INT PIPE TERM
	kill -TERM "-$tp_validator" "$tp_validator"
	tp_nap 0.2
	kill -KILL "-$tp_validator"
} 2>/dev/null

# tp_note_missing remembers which parts of directory $1 have yet to be made.
tp_note_missing() {
	case $1/ in */../*) return ;; esac
	tp_deepest=$1 tp_existing=$1
	while [ -n "$tp_existing" ] && [ ! -e "$tp_existing" ]; do tp_existing=${tp_existing%/*}; done
}

# tp_remove_missing removes those directories again, unless something has landed in them.
tp_remove_missing() {
	while [ "$tp_deepest" != "$tp_existing" ]; do
		rmdir "$tp_deepest" 2>/dev/null || [ ! -e "$tp_deepest" ] || return 0
		tp_deepest=${tp_deepest%/*}
	done
}

tp_validator='' tp_deepest='' tp_existing=''

# The control shell lives as long as a login. It answers questions, stages the
# files of each step in a private directory, and keeps the run record.
#
# A directory is named .tfprov-RUN-LOGIN. It holds "lib", "owner" (this shell and machine),
# "lease" (when tfprov was last heard), "closed" (nothing more may start from
# it) and the files of each script. Claims outlive a lost login, as evidence.

tp_hello() {
	umask 077
	tp_dir='' tp_record='' tp_lock='' tp_print='' tp_systemd='' tp_init=''
	[ -z "${KSH_VERSION-}" ] || case $(type printf) in *builtin*) ;; *) tp_print=1 ;; esac
	! command -v systemctl >/dev/null 2>&1 || tp_systemd=1

	tp_boot=$(cat /proc/sys/kernel/random/boot_id 2>/dev/null)
	[ -n "$tp_boot" ] || tp_boot=$(PATH=$PATH:/sbin:/usr/sbin; {
		sysctl -n kern.bootsessionuuid || sysctl -xn kern.boot_id || sysctl -n kern.boottime
	} 2>/dev/null | tr -cd '0-9A-Za-z-')
	tp_say boot "$tp_boot"
	if [ -r /proc/1/stat ] && tp_birth 1; then tp_init=${tp_born##*/}; fi
	tp_say init "$tp_init"
	if [ "$tp_boot" = "$1" ]; then tp_say namespace "$(readlink /proc/self/ns/pid 2>/dev/null)"; fi

	tp_value=$(cat /etc/machine-id 2>/dev/null)
	[ -n "$tp_value" ] || tp_value=$(PATH=$PATH:/sbin:/usr/sbin; {
		cat /var/lib/dbus/machine-id || sysctl -n kern.hostuuid || sysctl -n hw.uuid ||
			ioreg -rd1 -c IOPlatformExpertDevice | grep IOPlatformUUID
	} 2>/dev/null | tr -cd '0-9A-Za-z-')
	tp_machine=$tp_value
	tp_say machine "$tp_machine"
	tp_birth $$
	tp_me="$$ $tp_born"
	tp_status
}

tp_status() {
	tp_phase
	tp_say phase "$tp_state" "$tp_due"
}

# tp_clock sets $tp_now to a count of seconds that only this boot can compare.
tp_clock() {
	if [ -r /proc/uptime ]; then read -r tp_now tp_line </proc/uptime; else tp_now=$(date +%s); fi
	tp_now=${tp_now%.*}
}

tp_renew() {
	tp_clock
	{ echo "$tp_now" >"$tp_dir/lease"; } 2>/dev/null
}

# tp_heard tests whether tfprov renewed directory $1 in the last $2 seconds.
tp_heard() {
	{ read -r tp_value <"$1/lease"; } 2>/dev/null || return 0
	tp_clock
	[ $((tp_now - ${tp_value:-$tp_now})) -le "$2" ]
}

# tp_settle makes the directory .tfprov-$tp_run-$1 in the first of the other
# arguments that takes it.
tp_settle() {
	tp_name=.tfprov-$tp_run-$1
	shift
	for tp_base; do
		case $tp_base in '') continue ;; /*) ;; *) tp_base=$PWD/$tp_base ;; esac
		# The path goes on a command line that csh and fish must read too.
		case $tp_base in *[\'\\!]* | *[[:cntrl:]]*) continue ;; esac
		tp_new=${tp_base%/}/$tp_name
		mkdir -m 700 "$tp_new" || continue
		if printf '%s\n' "$tp_me" "$tp_machine" >"$tp_new/owner" && {
			echo "tp_dir='$tp_new' tp_boot='$tp_boot' tp_systemd=$tp_systemd tp_print=$tp_print" && tp_write "$tp_lib"
		} >"$tp_new/lib"; then
			tp_dir=$tp_new
			tp_renew
			tp_recent
			[ -z "$tp_sum" ] || echo "$tp_sum" >"$tp_dir/recent"
			[ -z "$tp_lock" ] || echo "$tp_me $tp_dir" >"$tp_lock"
			tp_say dir
			printf %s "$tp_dir"
			tp_say settled
			return 0
		fi
		rm -rf "$tp_new"
	done
	return 1
}

# tp_close lets nothing more start from directory $1, and ends its control
# shell, which may be waiting on a link that froze.
tp_close() {
	{ true >"$1/closed"; } 2>/dev/null
	{ read -r tp_pid tp_since <"$1/owner"; } 2>/dev/null || return 0
	if [ "$tp_pid" != $$ ] && tp_alive "$tp_pid" "$tp_since"; then kill -9 "$tp_pid"; fi
}

# tp_tidy removes the scripts in directory $1, and fails if one still runs.
tp_tidy() {
	tp_busy=''
	for tp_file in "$1"/*.pid; do
		if tp_running "${tp_file%.pid}"; then tp_busy=1; fi
	done
	for tp_file in "$1"/*.run; do
		if [ -f "$tp_file" ] && ! tp_running "${tp_file%.run}"; then tp_forget "${tp_file%.run}"; fi
	done
	[ -z "$tp_busy" ]
}

tp_mine() { [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]; }

# tp_sweep looks through the given places for what earlier logins left.
tp_sweep() {
	for tp_base; do
		for tp_old in "${tp_base:-/nonexistent}"/.tfprov-*-*; do
			tp_mine "$tp_old" || continue
			{ read -r tp_pid tp_since && read -r tp_value; } 2>/dev/null <"$tp_old/owner" || continue
			tp_then=$tp_since
			case $tp_old in
			*/.tfprov-"$tp_run"-*)
				tp_close "$tp_old"
				tp_tidy "$tp_old"
				;;
			*)
				# On a shared file system, it may belong to a live login on another machine.
				[ "$tp_value" = "$tp_machine" ] || continue
				if tp_alive "$tp_pid" "$tp_since" && tp_heard "$tp_old" 86400; then continue; fi
				tp_close "$tp_old"
				tp_tidy "$tp_old" || continue
				# That run may yet come back for a script's claim, output or status.
				case $tp_then in
				"$tp_boot"/*) ;;
				*/*) rm -rf "$tp_old" ;;
				esac
				tp_heard "$tp_old" 86400 || rm -rf "$tp_old"
				;;
			esac
		done
	done
	return 0
}

# tp_clear removes the given directories, each as soon as no script runs in it.
tp_clear() {
	for tp_old; do
		tp_mine "$tp_old" || continue
		tp_close "$tp_old"
		if tp_tidy "$tp_old"; then rm -rf "$tp_old"; else true >"$tp_old/orphan"; fi
	done
}

# tp_bye ends a login for good, given the same places as tp_sweep.
tp_bye() {
	trap - EXIT
	for tp_base; do tp_clear "${tp_base:-/nonexistent}/.tfprov-$tp_run"-*; done
	[ -n "$tp_lock" ] || return 0
	for tp_old in "${tp_dir%-*}"-*/orphan; do [ ! -e "$tp_old" ] || return 0; done
	rm -f "$tp_lock" "$tp_record.$tp_run".*.next
}

# tp_gone runs when the link ends without tp_bye.
tp_gone() {
	[ -z "$tp_dir" ] || { tp_close "$tp_dir" && tp_tidy "$tp_dir"; } >/dev/null 2>&1
}

# tp_inspect bars script $1 from starting, and says what became of it. $2 and
# $3 name its process, in case a script has deleted the files.
tp_inspect() {
	if [ -z "$2" ] && [ -f "${1%/*}/owner" ]; then tp_claim "$1" barred; fi
	tp_running "$1"
	case $?/$tp_pid in
	0/*) tp_say fate running "$tp_pid" "$tp_since" ;;
	*/barred) tp_say fate never ;;
	*)
		if [ ! -e "$1.rc" ] && tp_alive "$2" "$3"; then
			tp_say fate running "$2" "$3"
		elif [ -f "$1.pid" ] && [ ! -s "$1.pid" ] && [ -f "$1.run" ] && [ ! -e "${1%/*}/closed" ]; then
			tp_say fate running
		else
			{ read -r tp_pid tp_since <"$1.pid"; } 2>/dev/null
			tp_say fate over "${tp_pid:-$2}" "${tp_since:-$3}"
			if { read -r tp_line <"$1.rc"; } 2>/dev/null; then tp_say status "$tp_line"; fi
			tp_forget "$1"
		fi
		;;
	esac
}

tp_processes() {
	if [ -r /proc/self/stat ]; then
		tp_say proc
		cat /proc/[0-9]*/stat 2>/dev/null
	else
		tp_say ps
		ps -A -o pid= -o ppid= -o pgid= -o stat=
	fi
	return 0
}

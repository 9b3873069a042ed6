# Runs one script or job, as "sh lib ID". The control shell stages ID.run, which
# defines tp_body and these:
#   tp_kind      script; detach, for a resumable script; job, for tfprov's own work
#   tp_sudo      empty, "quiet", or "prompt" if tfprov has a password to give
#   tp_errors    where stderr goes: merged, split, or spooled until the end
#   tp_terminal  set if the body should get the PTY
#   tp_check     set if a host that is shutting down must refuse
#   tp_linger    set if the script's output may trail its exit
#   tp_record    the record, which $tp_next.next replaces after one of $tp_codes,
#                and $tp_next.else.next after a failure
# The markers are "start", "exit CODE" and "end", in that order.

tp_outer() {
	# Staging mostly ends sooner than tfprov could say that it has.
	for tp_try in 02 04 06 08 10 15 20 25; do
		[ -f "$tp_f.go" ] || sleep "0.0$tp_try" 2>/dev/null
	done
	if [ ! -f "$tp_f.go" ]; then
		tp_say wait
		read -r tp_line && [ -f "$tp_f.go" ] || exit 1
	fi
	# shellcheck disable=SC1090
	. "$tp_f.run"
	tp_birth $$
	tp_owner="$$ $tp_born"
	[ "$tp_errors" = split ] || exec 2>&1
	if [ -n "$tp_check" ] && tp_phase quick && [ "$tp_state" = stopping ]; then
		tp_say stopping
		tp_end
	elif [ -t 0 ] && [ -n "$tp_terminal" ]; then
		tp_attend
	elif [ ! -t 0 ] && [ "$tp_kind" != script ]; then
		tp_attend
	else
		# This PTY is only for sudo's requiretty, and must not change any byte.
		[ ! -t 0 ] || stty -opost
		if [ "$tp_errors" = split ]; then
			{ tp_attend 2>&1 >&3 3>&- | tp_relay >&2 3>&-; } 3>&1 | tp_relay
		else
			tp_attend 2>&1 | tp_relay
		fi
	fi
}

# tp_relay spares a script and its background jobs a SIGPIPE once the channel is gone.
tp_relay() {
	trap '' HUP INT TERM
	cat 2>/dev/null
	exec cat >/dev/null
}

# tp_endure keeps this shell alive to clean up. Children get the signals as usual.
tp_endure() { trap : HUP INT PIPE TERM; }

tp_attend() {
	tp_endure
	set -- /bin/sh "$tp_dir/lib" "$tp_tag" tp_inner "$tp_owner" "$HOME"
	if [ -z "$tp_sudo" ] || [ "$(id -u)" = 0 ]; then
		tp_inner
	elif ! command -v sudo >/dev/null 2>&1; then
		if command -v doas >/dev/null 2>&1; then doas -n "$@"; else echo 'the host has neither sudo nor doas'; fi
	elif [ "$tp_sudo" = prompt ]; then
		sudo -S -p "$(tp_say password)" "$@"
	else
		sudo -n "$@"
	fi
	tp_end
}

tp_end() {
	if [ -f "$tp_f.go" ] && ! { [ "$tp_kind" = detach ] && [ -e "$tp_f.pid" ]; }; then tp_forget "$tp_f"; fi
	tp_recent
	{ read -r tp_line <"$tp_dir/recent"; } 2>/dev/null || tp_line=''
	if [ "$tp_line" = "$tp_sum" ]; then tp_login=same; else tp_login=changed; fi
	[ "$tp_errors" != split ] || tp_say end >&2
	if [ -n "$tp_terminal" ] && [ -t 0 ] && tp_foreground; then
		# When this shell, the session's leader, dies, the terminal's foreground
		# group is hung up on. The script's background jobs must not be in it.
		set -m 2>/dev/null
		(tp_say end "$tp_login" && kill -9 $$)
	fi
	tp_say end "$tp_login"
}

# tp_foreground tests whether this shell's process group has the terminal.
# shellcheck disable=SC2046,SC2086
tp_foreground() {
	if { read -r tp_line <"/proc/$$/stat"; } 2>/dev/null; then
		set -- ${tp_line##*") "}
		[ "$3" = "$6" ]
	else
		set -- $(ps -o pgid= -o tpgid= -p $$ 2>/dev/null)
		[ $# = 2 ] && [ "$1" = "$2" ]
	fi
}

tp_inner() {
	if [ "$tp_kind" = detach ]; then
		tp_detach
	elif [ -n "$tp_terminal" ] && [ -t 0 ]; then
		# With these modes a read of the terminal returns end-of-file at once. But
		# BusyBox polls before it reads, and has to be sent a real one.
		if [ /bin/sh -ef /bin/busybox ] || [ /bin/sh -ef /usr/bin/busybox ] || ! stty -icanon min 0 time 0 2>/dev/null; then
			tp_say typing
		fi
		tp_perform
	elif [ -f "$tp_f.in" ]; then
		tp_perform <"$tp_f.in"
	elif [ "$tp_kind" = job ] && [ ! -t 0 ]; then
		tp_perform
	else
		tp_perform </dev/null
	fi
}

# tp_begin takes the script's one chance to start.
tp_begin() {
	if [ "$tp_kind" = job ]; then
		[ ! -e "$tp_dir/closed" ]
		return
	fi
	if [ -n "$tp_sudo" ]; then
		(umask 022 && tp_claim "$tp_f" "$tp_owner")
	else
		tp_claim "$tp_f" "$tp_owner"
	fi || return 1
	# A login that closed the directory just now may have removed the script.
	[ -e "$tp_dir/closed" ] || return 0
	echo barred >"$tp_f.pid"
	return 1
}

tp_perform() {
	tp_endure
	tp_begin || return
	[ "$tp_errors" != split ] || tp_say start >&2
	tp_say start "$tp_owner"
	if [ "$tp_errors" = spooled ]; then exec 4>>"$tp_f.err"; else exec 4>&2; fi
	tp_work
	if [ "$tp_errors" = spooled ]; then
		tp_say errors
		cat "$tp_f.err"
		rm -f "$tp_f.err"
	fi
	tp_say exit "$tp_code" "$tp_stored"
}

# tp_work runs the body with descriptor 4 as its stderr, and settles its affairs.
tp_work() {
	tp_blind=''
	[ ! -t 0 ] || tp_blind=blind
	# This shell's own "Killed" is not the script's output.
	{
		(tp_body 2>&4 4>&-)
		tp_code=$? tp_stored=''
		[ -z "$tp_linger" ] || tp_nap 0.25
		# Once the terminal is gone, whatever prints fails, and the status proves little.
		[ ! -t 0 ] || tp_blind=''
		umask 022
		[ -z "$tp_next" ] || tp_promote
		tp_forget "$tp_f"
		[ "$tp_kind" = job ] || echo "$tp_code $tp_blind" >"$tp_f.rc"
		[ ! -e "$tp_dir/orphan" ] || rm -rf "$tp_dir"
	} 2>/dev/null
}

tp_promote() {
	case " $tp_codes " in
	*" $tp_code "*) [ -z "$tp_blind" ] && [ -f "$tp_next.next" ] && mv -f "$tp_next.next" "$tp_record" && tp_stored=stored ;;
	*)
		case $tp_code in
		129 | 137 | 143) ;;
		*) [ ! -f "$tp_next.else.next" ] || mv -f "$tp_next.else.next" "$tp_record" ;;
		esac
		;;
	esac
	for tp_file in "$tp_next.next" "$tp_next.else.next"; do [ ! -f "$tp_file" ] || rm -f "$tp_file"; done
}

# tp_detach starts the script outside the session, and waits until it is safe there.
tp_detach() {
	set -- /bin/sh "$tp_dir/lib" "$tp_tag" tp_detached
	if command -v setsid >/dev/null 2>&1; then set -- setsid "$@"; else set -- nohup "$@"; fi
	# A shell's background job ignores these signals, and so would all that the script starts.
	! env --default-signal=INT,QUIT true 2>/dev/null || set -- env --default-signal=INT,QUIT "$@"
	"$@" </dev/null >/dev/null 2>&1 &
	until [ -s "$tp_f.pid" ] || ! kill -0 $! 2>/dev/null; do tp_nap 0.01; done
	{ read -r tp_owner <"$tp_f.pid"; } 2>/dev/null && [ "$tp_owner" != barred ] || return
	tp_say start "$tp_owner"
	tp_say exit 0
}

tp_detached() {
	tp_birth $$
	tp_owner="$$ $tp_born"
	exec >>"$tp_f.out"
	if [ "$tp_errors" = merged ]; then exec 4>&1; else exec 4>>"$tp_f.err"; fi
	tp_begin && tp_work
}

tp_tag=$1 tp_f=$tp_dir/$1 tp_owner=${3-}
tp_endure
# shellcheck disable=SC1090
[ $# = 1 ] || . "$tp_f.run"
# In the paths of a transfer, "~" is the login's home, also under sudo.
if [ $# = 4 ] && [ "$tp_kind" = job ]; then HOME=$4; fi
"${2:-tp_outer}"

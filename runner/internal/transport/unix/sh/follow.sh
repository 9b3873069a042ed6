# tp_follow prints the output of a resumable script from offsets $3 and $4, and
# then its status. $1 and $2 start the names of its two sets of files. An open
# descriptor keeps the place in each file.
tp_follow() {
	cd / || exit
	tp_open_output "$1" "$3" "$4"
	for tp_pause in 0.01 0.02 0.05 0.05 0.1 0.1 0.1; do
		tp_poll "$1" "$2" "$tp_pause" || break
	done
	while tp_poll "$1" "$2" 0.2; do :; done
	# A script whose output was tidied away leaves a copy as it ends.
	if [ -z "$tp_log" ] && tp_open_output "$2" "$3" "$4"; then tp_copy; fi
	[ -n "$tp_log" ] || tp_say unheard
	if { read -r tp_code tp_line <"$1.rc" || read -r tp_code tp_line <"$2.rc"; } 2>/dev/null; then
		tp_say result "$tp_code"
	else
		tp_say gone
	fi
}

# tp_open_output sets $tp_log to $1 if it can open the output there.
tp_open_output() {
	tp_log=''
	{ command exec 5<"$1.out" 6<"$1.err"; } 2>/dev/null || return
	dd bs=1 skip="$2" count=0 <&5 2>/dev/null && dd bs=1 skip="$3" count=0 <&6 2>/dev/null || exit
	tp_log=$1
}

tp_copy() {
	cat <&5 || exit
	if [ -s "$tp_log.err" ] || [ ! -e "$tp_log.err" ]; then cat <&6 >&2 || exit; fi
}

tp_poll() {
	tp_evidence "$1" "$2"
	tp_running "$tp_best"
	tp_more=$?
	[ -z "$tp_log" ] || tp_copy
	[ ! -e "$tp_dir/closed" ] && [ ! -e "$tp_twin/closed" ] || exit
	[ "$tp_more" = 0 ] && tp_nap "$3"
}

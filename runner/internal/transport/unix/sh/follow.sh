# tp_follow prints the output of a resumable script from offsets $3 and $4, and
# then its status. $1 and $2 start the names of its two sets of files. An open
# descriptor keeps the place in each file.
tp_follow() {
	tp_log=$1
	[ ! -f "$2.out" ] || tp_log=$2
	if [ -f "$tp_log.out" ] && [ -f "$tp_log.err" ]; then
		exec 5<"$tp_log.out" 6<"$tp_log.err"
		dd bs=1 skip="$3" count=0 <&5 2>/dev/null && dd bs=1 skip="$4" count=0 <&6 2>/dev/null || return
	else
		tp_say unheard
		exec 5</dev/null 6</dev/null
	fi
	for tp_pause in 0.01 0.02 0.05 0.05 0.1 0.1 0.1; do
		tp_poll "$1" "$2" "$tp_pause" || break
	done
	while tp_poll "$1" "$2" 0.2; do :; done
	if { read -r tp_code tp_line <"$1.rc" || read -r tp_code tp_line <"$2.rc"; } 2>/dev/null; then
		tp_say result "$tp_code"
	else
		tp_say gone
	fi
}

tp_poll() {
	tp_evidence "$1" "$2"
	tp_running "$tp_best"
	tp_more=$?
	cat <&5 || exit
	[ ! -s "$tp_log.err" ] || cat <&6 >&2 || exit
	[ ! -e "$tp_dir/closed" ] && [ ! -e "$tp_twin/closed" ] || exit
	[ "$tp_more" = 0 ] && tp_nap "$3"
}

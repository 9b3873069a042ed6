# tp_follow prints the output of resumable script $1 from offsets $2 and $3,
# and then its status. An open descriptor keeps the place in each file.
tp_follow() {
	if [ ! -f "$1.out" ] || [ ! -f "$1.err" ]; then
		tp_say gone
		return
	fi
	exec 5<"$1.out" 6<"$1.err"
	dd bs=1 skip="$2" count=0 <&5 2>/dev/null && dd bs=1 skip="$3" count=0 <&6 2>/dev/null || return
	for tp_pause in 0.01 0.02 0.05 0.05 0.1 0.1 0.1; do
		tp_poll "$1" "$tp_pause" || break
	done
	while tp_poll "$1" 0.2; do :; done
	if { read -r tp_code tp_line <"$1.rc"; } 2>/dev/null; then tp_say result "$tp_code"; else tp_say gone; fi
}

tp_poll() {
	tp_running "$1"
	tp_more=$?
	cat <&5 || exit
	[ ! -s "$1.err" ] || cat <&6 >&2 || exit
	[ ! -e "$tp_dir/closed" ] || exit
	[ "$tp_more" = 0 ] && tp_nap "$2"
}

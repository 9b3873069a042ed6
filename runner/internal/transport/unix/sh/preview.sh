# tp_fetch prints at most $2 bytes of file $1, and says whether it could.
tp_fetch() {
	tp_say old
	[ -f "$1" ] && dd if="$1" bs="$2" count=1 2>/dev/null
	tp_say fetched $?
}

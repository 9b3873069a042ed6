# tp_send prints path $1 under the name $2: markers around the name, the mode
# and a file's bytes. No size is promised, since a log grows while it is read.
tp_send() {
	if [ ! -d "$1" ] && [ ! -f "$1" ]; then
		if [ "$2" != . ]; then
			tp_skip "$1"
			return
		fi
		ls -dL "$1" >/dev/null && echo "$1 is neither a file nor a directory" >&2
		exit 1
	fi
	if [ -h "$1" ] && [ -d "$1" ] && [ "$2" != . ]; then
		case $(cd -P "${1%/*}/" && pwd)/ in "$(cd -P "$1" && pwd | sed 's|/$||')"/*)
			tp_skip "$1"
			return
			;;
		esac
	fi
	tp_mode=$(ls -ldnL "$1") || exit 1
	tp_say name
	printf %s "$2"
	if [ -f "$1" ]; then
		tp_say file "${tp_mode%% *}"
		cat "$1" || exit
		tp_say whole
		return
	fi
	tp_say dir "${tp_mode%% *}"
	[ -r "$1" ] && [ -x "$1" ] || { echo "$1: Permission denied" >&2 && exit 1; }
	for tp_path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		if [ -e "$tp_path" ] || [ -h "$tp_path" ]; then tp_send "$tp_path" "$2/${tp_path##*/}"; fi
	done
}

tp_skip() {
	tp_say name
	printf %s "$1"
	tp_say skipped
}

# tp_download prints path $1 and all that it holds.
tp_download() {
	tp_loops=0 tp_looping='' tp_real=''
	[ ! -d "$1" ] || tp_resolve "$1"
	tp_send "$1" . "$tp_real" ''
}

# tp_resolve sets $tp_real to the physical path of directory $1, with a final
# slash. No such path holds "//", so slashes can part them in a list.
tp_resolve() { tp_real=$(cd -P "$1" 2>/dev/null && printf %s/ "${PWD%/}"); }

# tp_send prints path $1 under the name $2: markers around the name, the mode
# and a file's bytes. No size is promised, since a log grows while it is read.
# $3 is its physical path, and $4 lists the directories whose links led to it.
tp_send() {
	if [ ! -d "$1" ] && [ ! -f "$1" ]; then
		if [ "$2" != . ]; then
			tp_skip "$1"
			return
		fi
		ls -dL "$1" >/dev/null && echo "$1 is neither a file nor a directory" >&2
		exit 1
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
	for tp_path in "${1%/}"/* "${1%/}"/.[!.]* "${1%/}"/..?*; do
		if [ -h "$tp_path" ] && [ -d "$tp_path" ]; then
			tp_follow_link "$tp_path" "$2/${tp_path##*/}" "$3" "$4"
		elif [ -e "$tp_path" ] || [ -h "$tp_path" ]; then
			tp_send "$tp_path" "$2/${tp_path##*/}" "$3${tp_path##*/}/" "$4"
		fi
	done
}

# tp_follow_link is tp_send for a link to a directory, but $3 is the physical
# path of the directory that holds the link.
tp_follow_link() {
	tp_resolve "$1"
	if [ -n "$tp_real" ] && tp_leads_back "$3" "$4"; then
		tp_skip "$1"
		return
	fi
	set -- "$1" "$2" "$tp_real" "$4/$3" "$tp_loops"
	tp_send "$1" "$2" "$3" "$4"
	[ "$tp_loops" = "$5" ] || tp_looping=$tp_looping/$3/
}

# tp_leads_back tests whether a link to $tp_real is part of a loop, given the
# directory $1 that holds it, and the list $2 of those that led there.
tp_leads_back() {
	case $1 in "$tp_real"*) return 0 ;; esac
	[ -n "$2" ] || return 1
	case $2 in *"/$tp_real"*) ;; *)
		# The ways through n directories that all link to each other number n!, so
		# one that has led to a loop is not entered from another link again.
		case $tp_looping in *"/$tp_real/"*) ;; *) return 1 ;; esac
		;;
	esac
	tp_loops=$((tp_loops + 1))
}

tp_skip() {
	tp_say name
	printf %s "$1"
	tp_say skipped
}

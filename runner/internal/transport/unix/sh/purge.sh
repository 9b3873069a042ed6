# Removes what an upload's inventory found surplus. Only base names are removed,
# and only from inside a directory whose physical path has been checked, so a
# link that has since taken a directory's place leads nowhere else.

# tp_enter enters physical path $1, which a disk that ignores case may spell $2,
# and reports that under number $3. It fails if the directory has gone, and
# exits if it has become something else.
tp_enter() {
	[ -e "$1" ] || [ -h "$1" ] || return 1
	cd -P "$1" || exit
	if [ "$PWD" != "$1" ] && [ "$PWD" != "$2" ]; then
		printf '%s\n' "$1 has become a link since it was listed, so purge has stopped; run again once nothing else changes the folder" >&2
		exit 1
	fi
	tp_say entered "$3"
}

export LC_ALL=C

# tp_look prints one letter for each path: w for a directory that can take a
# new file, r for one that cannot, f for a file, l for a link to one, o for
# anything else that exists, and - for nothing. It then lists the files.
tp_look() {
	tp_say kinds
	tp_count=$#
	for tp_path; do
		if [ -d "$tp_path" ]; then
			case $tp_path in
			/dev | /proc | /proc/* | /sys | /sys/*) printf r ;;
			*) if [ -w "$tp_path" ]; then printf w; else printf r; fi ;;
			esac
		elif [ -f "$tp_path" ]; then
			if [ -h "$tp_path" ]; then printf l; else printf f; fi
			set -- "$@" "$tp_path"
		elif [ -e "$tp_path" ] || [ -h "$tp_path" ]; then
			printf o
		else
			printf %s -
		fi
	done
	shift "$tp_count"
	tp_say files
	[ $# = 0 ] || LC_ALL=C ls -ldnL "$@"
}

tp_abilities() {
	tp_say ids
	id -u && id -G
	if dd iflag=fullblock count=0 </dev/null 2>/dev/null; then tp_say exact; fi
}

# tp_mounts prints what each mount of every mount namespace shows, as a path
# within its file system, or says that other users' processes are hidden.
tp_mounts() {
	[ -r /proc/self/mountinfo ] || return 0
	if [ ! -r /proc/1/mountinfo ]; then
		tp_say hidden
		return
	fi
	# Processes whose first mount has one number share a namespace.
	tp_seen=' '
	# shellcheck disable=SC2013
	for tp_first in $(LC_ALL=C grep -H -m 1 -o '^[0-9][0-9]* ' /proc/[0-9]*/mountinfo 2>/dev/null); do
		case $tp_seen in *" ${tp_first#*:} "*) continue ;; esac
		tp_seen="$tp_seen${tp_first#*:} "
		set -- "$@" "${tp_first%:*}"
	done
	tp_say mounts
	# If one of those has ended just now, another may remain in its namespace.
	{ [ $# != 0 ] && LC_ALL=C cut -d ' ' -f 4 "$@" || LC_ALL=C cut -d ' ' -f 4 /proc/[0-9]*/mountinfo; } 2>/dev/null
	return 0
}

# tp_hash prints each file's SHA-256, or less if it cannot. $1 is set for large
# files, where openssl's speed outweighs its slow start.
tp_hash() {
	tp_large=$1
	shift
	tp_say hashes
	if [ -n "$tp_large" ] && command -v openssl >/dev/null 2>&1; then
		openssl dgst -sha256 -r "$@"
	elif command -v sha256sum >/dev/null 2>&1; then
		sha256sum "$@"
	elif command -v sha256 >/dev/null 2>&1; then
		sha256 -q "$@"
	else
		shasum -a 256 "$@"
	fi 2>/dev/null
	return 0
}

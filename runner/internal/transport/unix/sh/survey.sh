# What an upload needs to know of its destination. Nothing here changes the host.

# tp_look prints one letter for each path: w for a directory that can take a
# new file, r for one that cannot, f for a file, l for a link to one, o for
# anything else that exists, and - for nothing. It then lists and hashes the
# files. If $1 is set, any link gives k and is not followed. $2 holds the size of
# each path's source, and a space after each.
tp_look() {
	tp_keep_links=$1 tp_sizes=$2 tp_file_sizes=''
	shift 2
	tp_say kinds
	tp_count=$#
	for tp_path; do
		tp_size=${tp_sizes%% *} tp_sizes=${tp_sizes#* }
		if [ -h "$tp_path" ] && [ -n "$tp_keep_links" ]; then
			printf k
			continue
		fi
		[ ! -h "$tp_path" ] || tp_on_link "$tp_path"
		if [ -d "$tp_path" ]; then
			case $tp_path in
			/dev | /proc | /proc/* | /sys | /sys/*) printf r ;;
			*) if [ -w "$tp_path" ]; then printf w; else printf r; fi ;;
			esac
		elif [ -f "$tp_path" ]; then
			if [ -h "$tp_path" ]; then printf l; else printf f; fi
			set -- "$@" "$tp_path"
			tp_file_sizes="$tp_file_sizes$tp_size "
		elif [ -e "$tp_path" ] || [ -h "$tp_path" ]; then
			printf o
		else
			printf %s -
		fi
	done
	shift "$tp_count"
	[ $# != 0 ] || return 0
	tp_lines=$(ls -ldnL "$@")
	tp_say files
	printf '%s\n' "$tp_lines"
	tp_hash_alike "$@"
}

# tp_hash_alike hashes those files that may be the same as their sources, by
# $tp_lines and $tp_file_sizes. It first prints y or n for each file.
tp_hash_alike() {
	tp_say hashed
	tp_count=$# tp_large=''
	set -f
	IFS=$tp_newline
	for tp_line in $tp_lines; do
		unset IFS
		# A name that holds a newline gives further lines.
		case $tp_line in -[-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT]*) ;; *) continue ;; esac
		[ "$tp_count" != 0 ] || break
		tp_size=${tp_file_sizes%% *} tp_file_sizes=${tp_file_sizes#* }
		# shellcheck disable=SC2086
		if tp_is_alike "$1" $tp_line; then
			printf y
			set -- "$@" "$1"
			[ ${#tp_size} -lt 7 ] || tp_large=1
		else
			printf n
		fi
		shift
		tp_count=$((tp_count - 1))
	done
	unset IFS
	set +f
	shift "$tp_count"
	[ $# != 0 ] || return 0
	tp_hashes=$(tp_hash "$tp_large" "$@")
	tp_say hashes
	printf '%s\n' "$tp_hashes"
}

# tp_prepare_writing finds out what only a write needs, unless the last file
# that was hashed has hash $1. The scan of mounts is slow on a busy host.
tp_prepare_writing() {
	[ -z "$1" ] || [ "${tp_hashes%% *}" != "$1" ] || return 0
	tp_mounts
	tp_abilities
}

# tp_is_alike tests whether file $1, which ls lists as the other arguments, can
# be read and may have $tp_size bytes.
tp_is_alike() {
	[ -r "$1" ] || return 1
	case $1 in
	# The kernel's settings are small, whatever ls says. Not even root can read some.
	/proc/sys/* | /sys/*) case $2 in -r*) ;; *) return 1 ;; esac ;;
	*) [ "${6-}" = "$tp_size" ] ;;
	esac
}

# tp_on_link is told of each link that the upload will follow.
tp_on_link() { :; }

# tp_read_link prints the target of $1 if that is a link, and lists it if $2 is set.
tp_read_link() {
	tp_say link
	[ -h "$1" ] || return 0
	readlink "$1"
	tp_say link-owner
	[ -z "$2" ] || ls -ldn "$1"
	return 0
}

tp_user_id() {
	tp_say user
	id -u -- "$1" 2>/dev/null
	return 0
}

tp_group_id() {
	tp_say group
	if command -v getent >/dev/null 2>&1; then
		tp_line=$(getent group "$1")
		tp_line=${tp_line#*:*:}
		echo "${tp_line%%:*}"
	elif command -v dscl >/dev/null 2>&1; then
		tp_line=$(dscl /Search -read "/Groups/$1" PrimaryGroupID)
		echo "${tp_line##* }"
	else
		while IFS=: read -r tp_name tp_line tp_number tp_line; do
			[ "$tp_name" != "$1" ] || echo "$tp_number"
		done </etc/group
	fi 2>/dev/null
	return 0
}

tp_abilities() {
	tp_say ids
	id -u && id -G
	if dd iflag=fullblock count=0 </dev/null 2>/dev/null; then tp_say exact; fi
}

tp_find_gzip() {
	if command -v gzip >/dev/null 2>&1; then tp_say gzip; fi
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
	for tp_first in $(grep -H -m 1 -o '^[0-9][0-9]* ' /proc/[0-9]*/mountinfo 2>/dev/null); do
		case $tp_seen in *" ${tp_first#*:} "*) continue ;; esac
		tp_seen="$tp_seen${tp_first#*:} "
		set -- "$@" "${tp_first%:*}"
	done
	tp_say mounts
	# If one of those has ended just now, another may remain in its namespace.
	{ [ $# != 0 ] && cut -d ' ' -f 4 "$@" || cut -d ' ' -f 4 /proc/[0-9]*/mountinfo; } 2>/dev/null
	return 0
}

# tp_hash, in a subshell, prints each file's SHA-256, or less if it cannot. $1 is
# set for large files, where openssl's speed outweighs its slow start.
tp_hash() {
	tp_large=$1
	shift
	if [ -n "$tp_large" ] && command -v openssl >/dev/null 2>&1; then
		exec openssl dgst -sha256 -r "$@"
	elif command -v sha256sum >/dev/null 2>&1; then
		exec sha256sum "$@"
	elif command -v sha256 >/dev/null 2>&1; then
		exec sha256 -q "$@"
	else
		exec shasum -a 256 "$@"
	fi 2>/dev/null
}

# Names are bytes, and sizes are in bytes.
export LC_ALL=C
unset BLOCK_SIZE LS_BLOCK_SIZE
tp_hashes='' tp_newline='
'

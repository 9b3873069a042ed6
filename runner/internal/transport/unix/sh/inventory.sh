# Lists the folder of an upload with purge, as part of its survey.
#
# $tp_patterns holds the step's exclude, each pattern followed by "//". Purge
# leaves alone what $tp_kept_1 to $tp_kept_N lead to, where N is $tp_kept, and
# the links on the way there, whose names are in $tp_ways.

# tp_inventory lists directory $1, or says why it must not be purged.
tp_inventory() {
	tp_real=$(cd -P "$1" 2>/dev/null && printf %s/ "$PWD") || {
		tp_say refused closed
		return
	}
	tp_real=${tp_real%/}
	case $tp_real in //*) tp_real=${tp_real#/} ;; esac
	tp_say real
	printf %s "$tp_real"
	tp_refusal=''
	tp_check_links
	tp_check_homes
	tp_find_mount_points
	if [ -n "$tp_refusal" ]; then
		tp_say refused "$tp_refusal"
		return
	fi
	tp_say found
	if [ -r "$tp_real" ]; then tp_list ''; else printf 'u.\000'; fi
	tp_say listed
}

tp_keep() {
	tp_kept=$((tp_kept + 1))
	eval "tp_kept_$tp_kept=\$1"
	tp_hops=0
	while [ -h "$1" ] && [ "$tp_hops" -lt 40 ]; do
		tp_target=$(readlink "$1")
		tp_ways="$tp_ways/${1##*/}/$tp_target/" tp_hops=$((tp_hops + 1))
		case $tp_target in /*) set -- "${tp_target%/}" ;; *) set -- "${1%/*}/${tp_target%/}" ;; esac
	done
}

# tp_on_link replaces that of survey.sh, to keep what the upload writes through link $1.
tp_on_link() { [ "$1" = "$tp_root" ] || [ "$1" = "$tp_parent" ] || tp_keep "$1"; }

tp_is_kept() {
	tp_n=$tp_kept
	while [ "$tp_n" != 0 ]; do
		eval "tp_other=\$tp_kept_$tp_n"
		if [ "$1" -ef "$tp_other" ]; then return 0; fi
		tp_n=$((tp_n - 1))
	done
	return 1
}

# tp_check_links refuses a folder all of which the upload can reach through a link.
tp_check_links() {
	[ "$tp_kept" != 0 ] || return 0
	tp_above=$tp_real
	while :; do
		if tp_is_kept "$tp_above/"; then tp_refusal=loop; fi
		[ -n "$tp_above" ] || return 0
		tp_above=${tp_above%/*}
	done
}

tp_check_homes() {
	for tp_home in / ~root "$HOME" /home /Users; do
		if tp_holds "$tp_home"; then tp_refusal=home; fi
	done
	if [ "$tp_real/.." -ef /home ] || [ "$tp_real/.." -ef /Users ]; then tp_refusal=home; fi
	set -f
	# shellcheck disable=SC2046
	set -- $(ls -ldn "$tp_real")
	# A directory service may have too many accounts to list, so it is only asked for the folder's owner.
	IFS=$tp_newline
	for tp_line in $(cat /etc/passwd 2>/dev/null; getent passwd "${3:-0}" 2>/dev/null); do
		tp_home=${tp_line%:*}
		tp_check_account "${tp_home##*:}" "${tp_line##*:}"
	done
	unset IFS
	set +f
}

# tp_check_account takes a home and a shell. If people log in to that account,
# its home is refused as the folder, and kept if it lies inside.
tp_check_account() {
	case ${2##*/} in nologin | false | true | null | sync | shutdown | halt) return ;; esac
	if [ "$1" -ef "$tp_real" ]; then
		tp_refusal=home
	elif tp_holds "$1"; then
		tp_keep "$1"
	fi
}

# tp_holds tests whether path $1 is the folder or lies in it, as written or as its links lead.
tp_holds() {
	case $1 in /*) tp_written=$1 ;; *) return 1 ;; esac
	while :; do
		tp_above=$tp_written/
		while [ -d "$tp_above" ]; do
			if [ "$tp_above" -ef "$tp_real" ]; then return 0; fi
			if [ "$tp_above" -ef "$tp_above../" ]; then break; fi
			tp_above=$tp_above../
		done
		[ -n "$tp_written" ] || return 1
		tp_written=${tp_written%/*}
	done
}

# tp_find_mount_points sets $tp_points to those below the folder, each between "//" and "//".
tp_find_mount_points() {
	tp_points=$(tp_mount_table | tp_points_below)
	[ -n "$tp_points" ] || tp_refusal=mounts
}

# tp_mount_table prints each mount point on a line, escaped for "printf %b".
tp_mount_table() {
	if [ -r /proc/self/mountinfo ]; then
		sed 's/^[^ ]* [^ ]* [^ ]* [^ ]* //; s/ .*//; s/\\/\\0/g' /proc/self/mountinfo
	else
		PATH=$PATH:/sbin:/usr/sbin
		mount 2>/dev/null | sed 's/^[^ ]* on //; s/ type [^ ]* (.*//; s/ ([^(]*$//; s/\\/\\\\/g'
	fi
}

tp_points_below() {
	tp_any=''
	while IFS= read -r tp_point; do
		tp_any=1
		case $tp_point in *\\*) tp_point=$(printf %b/ "$tp_point") ;; *) tp_point=$tp_point/ ;; esac
		case $tp_point in "$tp_real"/?*) printf //%s/ "${tp_point#"$tp_real"/}" ;; esac
	done
	[ -z "$tp_any" ] || printf //
}

# tp_list prints all that lies below $1, which is relative to the folder, and
# empty or ending in a slash. Each path has a letter before it and a NUL after:
#   f  no directory          d  a directory, whose contents follow
#   s  spared                x  an excluded directory
#   u  a directory that cannot be read
tp_list() {
	for tp_path in "$tp_real/$1"* "$tp_real/$1".[!.]* "$tp_real/$1"..?*; do
		[ -h "$tp_path" ] || [ -e "$tp_path" ] || continue
		tp_name=$1${tp_path##*/}
		tp_classify
		printf '%s%s\000' "$tp_letter" "$tp_name"
		[ "$tp_letter" != d ] || tp_list "$tp_name/"
	done
}

tp_classify() {
	tp_letter=s
	case $tp_points in *"//$tp_name//"*) return ;; esac
	if [ -h "$tp_path" ]; then
		case $tp_ways in */"${tp_path##*/}"/*) [ -e "$tp_path" ] && return ;; esac
		tp_letter=f
	elif tp_is_kept "$tp_path"; then
		return
	elif [ ! -d "$tp_path" ]; then
		tp_letter=f
	elif tp_is_excluded "$tp_name/"; then
		tp_letter=x
	elif [ -r "$tp_path" ] && [ -x "$tp_path" ]; then
		tp_letter=d
	else
		tp_letter=u
	fi
}

tp_is_excluded() {
	tp_rest=$tp_patterns
	while [ -n "$tp_rest" ]; do
		if tp_matches "${tp_rest%%//*}/" "$1"; then return 0; fi
		tp_rest=${tp_rest#*//}
	done
	return 1
}

# tp_matches tests path $2 against pattern $1. In both, a slash follows each part.
tp_matches() {
	case $1 in
	'') [ -z "$2" ] ;;
	'**/'*) tp_matches "${1#*/}" "$2" || { [ -n "$2" ] && tp_matches "$1" "${2#*/}"; } ;;
	*)
		[ -n "$2" ] || return 1
		# shellcheck disable=SC2254
		case ${2%%/*} in ${1%%/*}) tp_matches "${1#*/}" "${2#*/}" ;; *) return 1 ;; esac
		;;
	esac
}

tp_kept=0 tp_ways=''

# An upload is first written whole to hidden directories beside its
# destinations, and only then put in place. Status 75 asks for another try.

# tp_open makes a staging directory inside each argument, and first removes
# those of this run's earlier tries and of dead processes.
tp_open() {
	tp_count=$#
	for tp_path; do
		for tp_old in "$tp_path"/.tfprov_*_*; do
			[ -d "$tp_old" ] && [ ! -h "$tp_old" ] && [ -O "$tp_old" ] || continue
			case $tp_old in
			*/.tfprov_"$tp_run"_*) rm -rf "$tp_old" ;;
			*) kill -0 "${tp_old##*_}" 2>/dev/null || rm -rf "$tp_old" ;;
			esac
		done
		set -- "$@" "$tp_path/$tp_stage"
	done
	shift "$tp_count"
	(umask 077 && mkdir "$@")
}

# tp_take copies exactly $1 bytes of the input, or fewer if that ends.
tp_take() {
	tp_said=$(dd bs="$1" count=1 iflag=fullblock 2>&1 >"$2") && return
	echo "$tp_said" >&2
	return 1
}

# tp_last copies the rest of the input, whose size shows that all of it came.
tp_last() {
	cat >"$2" || return
	# shellcheck disable=SC2046
	[ $(wc -c <"$2") -eq "$1" ] || exit 75
}

# tp_commit passes the point of no return, unless tfprov has logged in anew.
tp_commit() {
	trap '' HUP INT PIPE TERM
	[ -f "$tp_dir/lib" ] && [ ! -e "$tp_dir/closed" ] || exit 75
}

# tp_put renames staged paths into directory $1. A file that is a mount point,
# as /etc/hosts is in a container, can only be written to.
tp_put() {
	tp_into=$1
	shift
	mv -f "$@" "$tp_into/" 2>/dev/null && return
	for tp_path; do
		if [ ! -e "$tp_path" ]; then
			[ -d "${tp_path%/*}" ] || exit 75
		elif [ -f "$tp_into/${tp_path##*/}" ]; then
			tp_file=$tp_into/${tp_path##*/}
			chown "$(stat -c %u:%g "$tp_path")" "$tp_file" && chmod "$(stat -c %a "$tp_path")" "$tp_file" &&
				tp_pour "$tp_path" "$tp_file" || return
		else
			mv -f "$tp_path" "$tp_into/" || return
		fi
	done
}

# tp_pour copies staged file $1 over $2, which keeps its links and attributes.
# If that fails, as on a full disk, it puts the old contents back.
tp_pour() {
	[ -f "$1" ] || exit 75
	case $2 in /dev/* | /proc/* | /sys/*) ;; *)
		if [ -f "$2" ] && [ -r "$2" ] && [ -w "$2" ]; then
			cat "$2" >"$1.old" || return
			cat "$1" >"$2" && return
			rm -f "$1"
			cat "$1.old" >"$2"
			return 1
		fi
		;;
	esac
	cat "$1" >"$2"
}

tp_stage=.tfprov_${tp_run}_$$
umask go-w
trap 'exit 75' HUP INT PIPE TERM

# The shell that runs a task as another user; user.sh has the other side. It
# reads this from its input, with common.sh, tp_body and these:
#   tp_tag, tp_errors, tp_terminal, tp_linger   as in step.sh
#   tp_text   the script, as shell.Bytes makes it
#   tp_copy   the name of the file or directory that holds the user's copy
#   tp_inside the script's name within $tp_copy, if that is a directory

# tp_guest takes the places that may hold the copy. A job has none.
tp_guest() {
	tp_survive_signals
	tp_print=${KSH_VERSION-} tp_script='' tp_code=1
	[ $# = 0 ] || tp_keep_script "$@" || exit
	tp_text=''
	exec 3<&0
	tp_choose_input
	echo "$tp_tag ready" >&2
	if read -r tp_line <&3 && [ "$tp_line" = go ]; then tp_work_as_guest 3<&-; fi
	# The relative name also reaches under a new mount.
	[ -z "$tp_script" ] || rm -rf "./$tp_copy" 2>/dev/null
	exit "$tp_code"
}

tp_keep_script() {
	for tp_place; do
		cd "$tp_place" 2>/dev/null || continue
		tp_script=$tp_place/$tp_copy${tp_inside:+/$tp_inside}
		(tp_write_copy) && return
	done
	echo "none of $* has room for that user's copy of the script" >&2
	return 1
}

# tp_write_copy makes everything afresh, since others can write in these places.
tp_write_copy() {
	umask 077
	set -C
	[ -z "$tp_inside" ] || mkdir "$tp_copy" || return
	# "set -C" would still open a pipe that someone has put there, or a link to one.
	{ tp_is_own_file && tp_write "$tp_text"; } >"$tp_script" && return
	rm -rf "./$tp_copy"
	return 1
}

tp_is_own_file() { [ ! -p /dev/fd/1 ] && [ ! -h "$tp_script" ] && [ -f "$tp_script" ] && [ -O "$tp_script" ]; }

tp_choose_input() {
	if [ -z "$tp_terminal" ] || [ ! -t 1 ]; then
		exec </dev/null
		return
	fi
	# Unless sudo has made a terminal for this user, only that name opens the login's.
	if [ ! -w /dev/stdout ] && (: <>/dev/tty) 2>/dev/null; then exec 1<>/dev/tty; fi
	exec <&1
	# sudo connects its terminal to the keyboard only once a command has used it.
	stty -echo 2>/dev/null
	tp_end_prompts >&2
}

tp_work_as_guest() {
	[ "$tp_errors" != merged ] || exec 2>&1
	exec 4>&2
	# This shell's own "Killed" is not the script's output.
	{
		(tp_launch_as_guest 2>&4 4>&-)
		tp_code=$?
		[ -z "$tp_linger" ] || tp_nap 0.25
	} 2>/dev/null
}

tp_launch_as_guest() {
	cd "${HOME:-/}" 2>/dev/null || cd / || exit
	unset OLDPWD
	tp_body
}

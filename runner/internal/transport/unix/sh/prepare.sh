# The control shell writes a task's files with these, in this order. Each adds
# to ID.run what step.sh needs to know.

# tp_prepare starts task $1. The caller then writes ID.run, which can be too large to pass on cheaply.
tp_prepare() {
	tp_f=$tp_dir/$1
	[ -f "$tp_dir/lib" ]
}

# tp_quote sets $tp_quoted to a word that stands for $1.
tp_quote() {
	tp_quoted=''
	while :; do
		case $1 in *\'*) ;; *) break ;; esac
		tp_quoted=$tp_quoted${1%%\'*}\'\\\'\'
		set -- "${1#*\'}"
	done
	tp_quoted=\'$tp_quoted$1\'
}

# tp_define gives step.sh's variable $1 the value $2.
tp_define() {
	tp_quote "$2"
	printf '%s=%s\n' "$1" "$tp_quoted" >>"$tp_f.run"
}

# tp_prepare_script writes script $2 to a private file that ends in $1.
tp_prepare_script() {
	tp_define tp_script "$tp_f$1" && tp_write "$2" >"$tp_f$1"
}

# tp_prepare_script_at writes script $2 to the absolute path $1. The file is
# created afresh, because others may be able to write beside it.
tp_prepare_script_at() {
	tp_define tp_script "$1" && printf 'rm -f %s\n' "$tp_quoted" >"$tp_f.rm" || return
	case $1 in "${tp_dir%/*}"/*)
		# This note is for tp_unbury.
		tp_quote ".${1#"${tp_dir%/*}"}"
		printf 'rm -f %s\n' "$tp_quoted" >"$tp_f.near" || return
		;;
	esac
	mkdir -p "${1%/*}/" && rm -f "$1" || return
	(set -C && tp_write "$2" >"$1")
}

# tp_prepare_offer lets the script store record $2 if it exits with one of the
# codes in $1, and else record $3, if there is one. Failing that, Store does the work.
tp_prepare_offer() {
	{ tp_draft "${tp_f##*/}.next" "$2" && { [ $# = 2 ] || tp_draft "${tp_f##*/}.else.next" "$3"; }; } 2>/dev/null || return 0
	tp_define tp_codes "$1" && tp_define tp_record "$tp_record" && tp_define tp_next "$tp_record.$tp_run.${tp_f##*/}"
}

# tp_prepare_spool makes files for the output, which this user can then read even if root writes them.
tp_prepare_spool() { true >"$tp_f.out" && true >"$tp_f.err"; }

# tp_release lets the task start if $1, the status of all the above, is 0.
tp_release() {
	[ "$1" = 0 ] && true >"$tp_f.go" && return
	tp_forget "$tp_f"
	return 1
}

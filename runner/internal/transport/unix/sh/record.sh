# The run record and its lock, for the control shell.

tp_read() {
	[ -f "$HOME/.tfprov/$1" ] || return 0
	tp_say record
	cat "$HOME/.tfprov/$1" 2>/dev/null
	tp_say read
}

# tp_take locks record $1. Each run announces itself in a file of its own and
# then looks for others, so two can both give way but never both go on.
tp_take() {
	tp_lock=$HOME/.tfprov/$1.$tp_run.lock
	if ! { [ -d "$HOME/.tfprov" ] || mkdir -p "$HOME/.tfprov"; } || ! echo "$tp_me $tp_dir" >"$tp_lock"; then
		rm -f "$tp_lock" 2>/dev/null
		tp_lock=''
		return 1
	fi
	for tp_other in "$HOME/.tfprov/$1".*.lock; do
		[ "$tp_other" != "$tp_lock" ] || continue
		{ read -r tp_pid tp_since tp_where <"$tp_other"; } 2>/dev/null || continue
		if tp_holds; then
			tp_say busy "$tp_pid"
			rm -f "$tp_lock"
			tp_lock=''
			return 0
		fi
		case $tp_where in */.tfprov-*-*) tp_clear "${tp_where%-*}"-* ;; esac
		rm -f "$tp_other" "${tp_other%.lock}".*.next
	done
	tp_record=$HOME/.tfprov/$1
}

# tp_holds tests the lock that tp_take has just read. A control shell alone
# proves little: it lives on for hours when its link has died in silence.
tp_holds() {
	if tp_alive "$tp_pid" "$tp_since" && tp_heard "$tp_where" 90; then return 0; fi
	for tp_file in "${tp_where%-*}"-*/*.pid; do
		if tp_running "${tp_file%.pid}"; then return 0; fi
	done
	return 1
}

# tp_offer writes record $2 where script $1 can rename it into place.
tp_offer() {
	tp_write "$2" >"$tp_record.$tp_run.$1.next" && return
	rm -f "$tp_record.$tp_run.$1.next"
	return 1
}

# tp_withdraw keeps earlier scripts from storing what they were offered.
tp_withdraw() {
	set -- "$tp_record.$tp_run".*.next
	[ ! -e "$1" ] || rm -f "$@"
}

# tp_store replaces the record. If it cannot, it removes the old one, which
# would otherwise vouch for a host that has since changed.
tp_store() {
	tp_withdraw
	tp_offer new "$1" && mv -f "$tp_record.$tp_run.new.next" "$tp_record" && return
	rm -f "$tp_record"
	return 1
}

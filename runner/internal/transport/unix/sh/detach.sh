# Starts a resumable script. It is part of that task's ID.run, with others.sh.

# tp_detach starts the script outside the session, and waits until it is safe there.
tp_detach() {
	# shellcheck disable=SC2086
	set -- $tp_shell "$tp_dir/lib" "$tp_tag" tp_detached "$tp_start"
	if command -v setsid >/dev/null 2>&1; then set -- setsid "$@"; else set -- nohup "$@"; fi
	# A shell's background job ignores these signals, and so would all that the script starts.
	! env --default-signal=INT,QUIT true 2>/dev/null || set -- env --default-signal=INT,QUIT "$@"
	"$@" </dev/null >/dev/null 2>&1 &
	until [ -s "$tp_f.claim" ] || [ -s "$tp_t.claim" ] || ! kill -0 $! 2>/dev/null; do tp_nap 0.01; done
	tp_claimant "$tp_f" || tp_claimant "$tp_t" || return
	[ "$tp_pid" != barred ] || return
	tp_say start "$tp_pid" "$tp_since"
	tp_say exit 0
}

tp_detached() {
	tp_birth $$
	tp_start=$1 tp_owner="$$ $tp_born"
	exec >>"$tp_f.out"
	exec 5<"$tp_f.out" 6<"$tp_f.err"
	if [ "$tp_errors" = merged ]; then exec 4>&1; else exec 4>>"$tp_f.err"; fi
	if [ -n "$tp_user" ]; then tp_with_guest tp_perform_detached; else tp_perform_detached; fi
}

tp_perform_detached() { tp_begin && tp_work; }

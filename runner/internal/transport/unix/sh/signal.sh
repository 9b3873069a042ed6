# tp_signal sends signal $1 to the processes from $2 on, and names those that refuse it.
tp_signal() {
	tp_which=$1
	shift
	for tp_each; do
		kill -s "$tp_which" "$tp_each" 2>/dev/null && continue
		case $(LC_ALL=C kill -s "$tp_which" "$tp_each" 2>&1) in *permitted*) tp_say denied "$tp_each" ;; esac
	done
}

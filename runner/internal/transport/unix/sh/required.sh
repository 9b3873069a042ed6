# Says whether the host asks for a reboot. needs-restarting exits 1 both for
# that and on its own errors.
if [ -e /var/run/reboot-required ] || [ -e /run/reboot-needed ]; then
	tp_say required
elif command -v needs-restarting >/dev/null 2>&1; then
	needs-restarting -r >/dev/null 2>&1
	[ $? != 1 ] || tp_say required
fi

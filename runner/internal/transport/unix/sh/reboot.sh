# The default reboot, run as a script. It gives sudo the reboot command itself,
# which may be all that sudoers allows. Outside Linux, reboot skips the shutdown scripts.
PATH=$PATH:/usr/sbin:/sbin
if [ "$(uname -s)" = Linux ]; then set -- reboot; else set -- shutdown -r now; fi
[ "$(id -u)" != 0 ] || exec "$@"
if command -v sudo >/dev/null 2>&1; then
	sudo -n "$@"
	status=$?
	[ $status = 1 ] && command -v doas >/dev/null 2>&1 || exit $status
fi
if command -v doas >/dev/null 2>&1; then exec doas -n "$@"; fi
exec "$@"

package plan

// RebootLine finds the first command in a script that reboots the host. It
// returns that command's line, counted from 1, or 0 if there is none, and
// whether further commands follow that the reboot may cut short.
func RebootLine(script string) (line int, followed bool) {
	return 0, false
}

package unix

import (
	"context"
	"io"

	"tfprov/runner/internal/transport"
)

// rebootScript gives sudo the reboot command itself, which may be all that
// sudoers allows. Outside Linux, reboot skips the shutdown scripts.
const rebootScript = `PATH=$PATH:/usr/sbin:/sbin
if [ "$(uname -s)" = Linux ]; then set -- reboot; else set -- shutdown -r now; fi
[ "$(id -u)" != 0 ] || exec "$@"
if command -v sudo >/dev/null 2>&1; then
  sudo -n "$@"
  status=$?
  [ $status = 1 ] && command -v doas >/dev/null 2>&1 || exit $status
fi
if command -v doas >/dev/null 2>&1; then exec doas -n "$@"; fi
exec "$@"
`

// needs-restarting exits 1 both to ask for a reboot and on its own errors.
const rebootRequiredScript = `if [ -e /var/run/reboot-required ] || [ -e /run/reboot-needed ]; then
  tp_say required
elif command -v needs-restarting >/dev/null 2>&1; then
  needs-restarting -r >/dev/null 2>&1
  [ $? != 1 ] || tp_say required
fi`

func (h *host) Reboot(ctx context.Context, command string, output io.Writer) transport.Outcome {
	s := &transport.Script{ID: newID(), Text: []byte(command + "\n"), Terminal: true, Stdout: output}
	if command == "" {
		s.Text, s.Sudo = []byte(rebootScript), h.conn.SudoPassword != ""
	}
	outcome := h.Run(ctx, s)
	if lost, ok := outcome.(transport.Lost); ok {
		lost.Try = s
		return lost
	}
	return outcome
}

func (h *host) RebootRequired(ctx context.Context) (bool, error) {
	r, err := h.control.call(ctx, rebootRequiredScript)
	return err == nil && r.has("required"), err
}

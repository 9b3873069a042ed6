package reboot

import (
	"context"
	"errors"
	"fmt"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Killed reports whether an exit status is that of a process ended by HUP,
// KILL or TERM, as a shutdown would end it.
func Killed(platform plan.Platform, code int) bool {
	return platform == plan.Unix && (code == 129 || code == 137 || code == 143)
}

// Request asks the host to reboot, unless it already is doing so. After is the
// connection by which the new boot will be reached.
func (w *Watch) Request(ctx context.Context, after *plan.Connection) error {
	if err := w.Check(); err != nil {
		return err
	}
	w.announce()
	s := w.session
	var said session.Excerpt
	outcome, _ := s.Run(ctx, session.Job{
		RebootTimeout: w.options.Timeout,
		Try: func(ctx context.Context, host transport.Host) (transport.Outcome, *transport.Script) {
			// A login made for this try may already be on the new boot.
			boot, err := w.identify(ctx)
			if err != nil {
				return transport.NeverStarted{Err: err}, nil
			}
			if boot.Differs(w.before) {
				return transport.Exited{}, nil
			}
			w.report.Waiting("waiting for the reboot command")
			ctx, cancel := context.WithTimeout(ctx, w.left())
			defer cancel()
			outcome := s.Guard(ctx, after, func(ctx context.Context) transport.Outcome { return host.Reboot(ctx, w.options.Command, &said) })
			if lost, ok := outcome.(transport.Lost); ok && !lost.Started {
				return lost, lost.Try
			}
			return outcome, nil
		},
	})
	switch o := outcome.(type) {
	case transport.NeverStarted:
		if !errors.Is(o.Err, transport.ErrShuttingDown) {
			return fmt.Errorf("cannot run the reboot command: %w", o.Err)
		}
	case transport.Exited:
		if o.Code != 0 && !Killed(s.Conn().Platform, o.Code) && !w.underWay(ctx) {
			remedy := "Let this user reboot through sudo or doas, set sudo_password"
			if s.Conn().Platform == plan.Windows {
				remedy = "Log in as an administrator"
			}
			return failed("reboot refused", fmt.Sprintf("The host refused to reboot: the reboot command exited with status %d. It said: %s\n\n"+
				"%s, or give a reboot_command that works.", o.Code, said.String(), remedy))
		}
	}
	return nil
}

// underWay reports whether a reboot command failed only because the host is
// already going down.
func (w *Watch) underWay(ctx context.Context) bool {
	if w.session.Current() == nil {
		return false
	}
	seen, err := w.look(ctx, "the new boot")
	return err != nil || w.leaving(seen)
}

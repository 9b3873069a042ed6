package reboot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Await waits for a new boot, and then until it is ready. It sends no reboot.
func (w *Watch) Await(ctx context.Context) error {
	w.announce()
	defer w.report.Waiting("")
	var start startup
	// obstacle is the error to give if the deadline passes now.
	var obstacle *failure.Error
	for {
		seen, err := w.look(ctx, "the new boot")
		if err != nil {
			// A login that the deadline itself cut short says nothing about the host.
			if obstacle != nil && !seen.dropped && time.Since(start.lastSeen) < 2*time.Second+4*w.session.PollInterval() && timedOut(err) {
				return obstacle
			}
			return w.unreachable(err)
		}
		start.lastSeen = time.Now()
		var waiting string
		waiting, obstacle = w.assess(ctx, seen, &start)
		if obstacle == nil {
			w.session.Started()
			w.report.Rebooted(time.Since(w.began))
			return nil
		}
		if w.left() <= 0 {
			return obstacle
		}
		w.report.Waiting(waiting)
		if err := session.Sleep(ctx, w.session.PollInterval()); err != nil {
			return fmt.Errorf("%w while %s", err, waiting)
		}
	}
}

func timedOut(err error) bool {
	var login *session.LoginError
	return errors.As(err, &login) && login.Timeout != 0
}

// startup tracks the newest boot, so that a second reboot starts its wait again.
type startup struct {
	boot     transport.Boot
	readyBy  time.Time
	warned   bool
	lastSeen time.Time
}

// assess returns a nil obstacle if the host is on a new boot and ready.
func (w *Watch) assess(ctx context.Context, seen sighting, start *startup) (waiting string, obstacle *failure.Error) {
	timeout := w.options.Timeout
	switch {
	case seen.Phase == transport.Stopping:
		return "waiting for the new boot: the host is shutting down", failed("host did not finish shutting down",
			fmt.Sprintf("The host did not reboot: it was still shutting down after %s. Look for a stop job that hangs, or raise reboot_timeout.", timeout))
	case seen.unidentified != nil:
		return "waiting for the new boot: " + seen.unidentified.Error(), failed("no boot identity",
			fmt.Sprintf("The host takes logins, but its boot could not be identified within %s: %s", timeout, seen.unidentified))
	case !seen.rebooted:
		return "waiting for the new boot: the host is still on its old boot", failed("host did not reboot",
			fmt.Sprintf("The host did not reboot: after %s it still answers on its old boot, so the reboot was ignored or cancelled. "+
				"Check the reboot command, or raise reboot_timeout if it is only delayed.", timeout))
	}
	if start.readyBy.IsZero() || seen.Boot.Differs(start.boot) {
		// One unit that never finishes starting should not fail the step.
		start.boot, start.readyBy = seen.Boot, time.Now().Add(w.left()*3/4)
	}
	if seen.Phase == transport.Starting && time.Now().Before(start.readyBy) {
		return "waiting for the host to finish starting", failed("host not ready",
			fmt.Sprintf("The host rebooted, but had not finished starting after %s. Raise reboot_timeout.", timeout))
	}
	if seen.RebootScheduled && seen.RebootIn < time.Until(start.readyBy) {
		return "waiting for a second reboot, which the host has scheduled", failed("host not ready",
			fmt.Sprintf("The host rebooted, but still had another reboot scheduled after %s. Raise reboot_timeout.", timeout))
	}
	if seen.Phase == transport.Starting && !start.warned {
		start.warned = true
		w.report.Warn("The host has rebooted but is still starting. Going on without waiting any longer.")
	}
	if problem := w.test(ctx); problem != "" {
		return "waiting for test_command to pass: " + problem, failed("test_command did not pass",
			fmt.Sprintf("The host rebooted, but test_command did not pass within %s. Its last result: %s", timeout, problem))
	}
	return "", nil
}

// test returns why test_command did not pass, or "".
func (w *Watch) test(ctx context.Context) string {
	if w.options.TestCommand == "" {
		return ""
	}
	if w.session.Current() == nil {
		return "the connection was lost"
	}
	w.report.Waiting("waiting for test_command to pass")
	ctx, cancel := context.WithTimeoutCause(ctx, max(w.left(), 5*time.Second), errors.New("it was still running"))
	defer cancel()
	answer, err := w.session.Probe(ctx, w.options.TestCommand)
	switch {
	case err != nil:
		return err.Error()
	case answer.Code != 0:
		return answer.String()
	}
	return ""
}

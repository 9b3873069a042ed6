// Package reboot reboots hosts and waits for them. Only a changed boot identity
// proves a reboot: an exit status, a dropped link and a fresh login do not.
package reboot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Reporter is told of a reboot's two ends, and of the wait between them.
type Reporter interface {
	Rebooting()
	Rebooted(elapsed time.Duration)
	Waiting(text string)
	Notice(text string)
	Warn(text string)
}

// Watch follows one possible reboot of a host.
type Watch struct {
	session *session.Session
	options plan.RebootOptions
	report  Reporter
	// before is the boot to leave.
	before transport.Boot

	// began is when the wait for the host started, which fixes its deadline.
	began     time.Time
	announced bool
}

// defaultTimeout bounds the wait in a step that has no reboot_timeout.
const defaultTimeout = 10 * time.Minute

// NewWatch returns a watch that has yet to learn which boot is to be left.
func NewWatch(s *session.Session, options plan.RebootOptions, report Reporter) *Watch {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	return &Watch{session: s, options: options, report: report}
}

// Before returns the boot to leave.
func (w *Watch) Before() transport.Boot { return w.before }

// Timeout returns reboot_timeout.
func (w *Watch) Timeout() time.Duration { return w.options.Timeout }

// BeginAt is Begin for a boot that is already known.
func (w *Watch) BeginAt(boot transport.Boot) { w.before = boot }

func failed(cause, detail string) *failure.Error { return &failure.Error{Cause: cause, Detail: detail} }

// Begin reads the identity of the boot that the session is logged in to.
func (w *Watch) Begin(ctx context.Context) error {
	w.began, w.announced = time.Time{}, false
	var err error
	w.before, err = w.identify(ctx)
	return err
}

// Check refuses a reboot that could not be proved, or that would end tfprov.
func (w *Watch) Check() error {
	if host := w.session.Current(); host != nil && host.Facts().Self {
		return transport.Final(failed("host is this machine", "The host is the machine that tfprov is running on, so tfprov will not "+
			"reboot it. Run tfprov from another machine, or check the connection's host."))
	}
	if !w.before.Known() {
		return transport.Final(failed("no boot identity", "tfprov cannot tell this host's boots apart, so it could not prove a reboot. "+
			"Set boot_id_command to a command that prints something new on each boot."))
	}
	return nil
}

func (w *Watch) identify(ctx context.Context) (transport.Boot, error) {
	if w.options.BootIDCommand == "" {
		return w.session.Current().Facts().Status.Boot, nil
	}
	ctx, cancel := w.Bound(ctx, "no boot identity", "boot_id_command")
	defer cancel()
	answer, err := w.session.Probe(ctx, w.options.BootIDCommand)
	if err != nil {
		return transport.Boot{}, cmp.Or(context.Cause(ctx), err)
	}
	if answer.Code != 0 || answer.Stdout == "" {
		return transport.Boot{}, transport.Final(failed("no boot identity",
			fmt.Sprintf("boot_id_command must succeed and print the boot's identity, but it ended with %s.", answer)))
	}
	sum := sha256.Sum256([]byte(answer.Stdout))
	return transport.Boot{hex.EncodeToString(sum[:16])}, nil
}

// sighting is one look at the host.
type sighting struct {
	transport.Status
	// rebooted is set on a boot other than Before.
	rebooted bool
	// dropped is set if the link broke since the last look; silence does not count.
	dropped bool
	// unidentified is why the boot could not be identified this time.
	unidentified error
}

// leaving reports whether the host has rebooted or is about to.
func (w *Watch) leaving(s sighting) bool {
	return s.rebooted || s.Phase == transport.Stopping || s.RebootScheduled && s.RebootIn <= w.options.Timeout
}

// look returns the host's state, logging in as often as that takes until the
// watch's deadline.
func (w *Watch) look(ctx context.Context, what string) (sighting, error) {
	var seen sighting
	for {
		latest, err := w.session.Look(ctx, max(w.left(), time.Second), what)
		seen.Status = latest.Status
		seen.dropped = seen.dropped || latest.Dropped
		if err != nil {
			return seen, err
		}
		boot, err := w.identify(ctx)
		if err == nil || w.session.Current() != nil || w.left() <= 0 || ctx.Err() != nil {
			seen.rebooted, seen.unidentified = boot.Differs(w.before), err
			return seen, context.Cause(ctx)
		}
		if err := session.Sleep(ctx, w.session.PollInterval()); err != nil {
			return seen, err
		}
	}
}

// startClock fixes the deadline, unless it is fixed already.
func (w *Watch) startClock() {
	if w.began.IsZero() {
		w.began = time.Now()
	}
}

// left returns the time until the deadline, which is all of it until the clock has started.
func (w *Watch) left() time.Duration {
	if w.began.IsZero() {
		return w.options.Timeout
	}
	return w.options.Timeout - time.Since(w.began)
}

// Bound puts a command that serves the reboot under the deadline. The context
// then ends with a final failure, which has the given cause and names the command.
func (w *Watch) Bound(ctx context.Context, cause, command string) (context.Context, context.CancelFunc) {
	late := failed(cause, fmt.Sprintf("%s did not finish within %s. Mend it, or raise reboot_timeout.", command, w.options.Timeout))
	return context.WithTimeoutCause(ctx, max(w.left(), time.Second), transport.Final(late))
}

func (w *Watch) announce() {
	w.startClock()
	if !w.announced {
		w.announced = true
		w.report.Rebooting()
	}
}

// unreachable explains a look that failed.
func (w *Watch) unreachable(err error) error {
	var login *session.LoginError
	if !errors.As(err, &login) || login.Timeout == 0 {
		return err
	}
	return failed("host did not come back", fmt.Sprintf("The host went away and did not come back within %s. Last error: %s.\n\n"+
		"Look at its console. If it is only slow, raise reboot_timeout; if its address, port or login changed, add a reconnect block.",
		w.options.Timeout, login.Last))
}

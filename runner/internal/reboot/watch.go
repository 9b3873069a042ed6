// Package reboot reboots hosts and waits for them. Only a changed boot identity
// proves a reboot: an exit status, a dropped link and a fresh login do not.
package reboot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Reporter is told of a reboot's two ends.
type Reporter interface {
	Rebooting()
	Rebooted(elapsed time.Duration)
}

// Watch follows one possible reboot of a host.
type Watch struct {
	Session *session.Session
	Options plan.RebootOptions
	Report  Reporter
	// Before is the boot to leave; see [Watch.Begin].
	Before transport.Boot

	// began is when the wait for the host started, which fixes its deadline.
	began     time.Time
	announced bool
}

// Error is a reboot that failed.
type Error struct {
	// Cause is the same for every host that fails in this way.
	Cause  string
	Detail string
}

func (e *Error) Error() string { return e.Detail }

// Begin reads the identity of the boot that the session is logged in to.
func (w *Watch) Begin(ctx context.Context) error {
	w.began, w.announced = time.Time{}, false
	var err error
	w.Before, err = w.identify(ctx)
	return err
}

// Check refuses a reboot that could not be proved, or that would end tfprov.
func (w *Watch) Check() error {
	if host := w.Session.Current(); host != nil && host.Facts().Self {
		return transport.Final(&Error{"host is this machine", "The host is the machine that tfprov is running on, so tfprov will not " +
			"reboot it. Run tfprov from another machine, or check the connection's host."})
	}
	if !w.Before.Known() {
		return transport.Final(&Error{"no boot identity", "tfprov cannot tell this host's boots apart, so it could not prove a reboot. " +
			"Set boot_id_command to a command that prints something new on each boot."})
	}
	return nil
}

func (w *Watch) identify(ctx context.Context) (transport.Boot, error) {
	if w.Options.BootIDCommand == "" {
		return w.Session.Current().Facts().Status.Boot, nil
	}
	answer, err := w.Session.Probe(ctx, w.Options.BootIDCommand)
	if err != nil {
		return transport.Boot{}, err
	}
	if answer.Code != 0 || answer.Stdout == "" {
		return transport.Boot{}, transport.Final(&Error{"no boot identity",
			fmt.Sprintf("boot_id_command must succeed and print the boot's identity, but it ended with %s.", answer)})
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
	// doubt is why the boot could not be identified this time.
	doubt error
}

// leaving reports whether the host has rebooted or is about to.
func (w *Watch) leaving(s sighting) bool {
	return s.rebooted || s.Phase == transport.Stopping || s.RebootScheduled && s.RebootIn <= w.Options.Timeout
}

// look returns the host's state, logging in as often as that takes until the
// watch's deadline.
func (w *Watch) look(ctx context.Context, what string) (sighting, error) {
	var seen sighting
	w.Session.ExpectReboot(true)
	for {
		status, dropped, err := w.Session.Look(ctx, max(w.left(), time.Second), what)
		if seen.Status, seen.dropped = status, seen.dropped || dropped; err != nil {
			return seen, err
		}
		bounded, cancel := context.WithTimeout(ctx, max(w.left(), time.Second))
		boot, err := w.identify(bounded)
		cancel()
		if err == nil || w.Session.Current() != nil || w.left() <= 0 || ctx.Err() != nil {
			seen.rebooted, seen.doubt = boot.Differs(w.Before), err
			return seen, context.Cause(ctx)
		}
		if err := session.Sleep(ctx, w.Session.PollInterval()); err != nil {
			return seen, err
		}
	}
}

// left returns the time until the deadline, which the first call sets.
func (w *Watch) left() time.Duration {
	if w.began.IsZero() {
		w.began = time.Now()
	}
	return w.Options.Timeout - time.Since(w.began)
}

func (w *Watch) announce() {
	if w.left(); !w.announced {
		w.announced = true
		w.Report.Rebooting()
	}
}

// unreachable explains a look that failed.
func (w *Watch) unreachable(err error) error {
	var login *session.LoginError
	if !errors.As(err, &login) || login.Timeout == 0 {
		return err
	}
	return &Error{"host did not come back", fmt.Sprintf("The host went away and did not come back within %s. Last error: %s.\n\n"+
		"Look at its console. If it is only slow, raise reboot_timeout; if its address, port or login changed, add a reconnect block.",
		w.Options.Timeout, login.Last)}
}

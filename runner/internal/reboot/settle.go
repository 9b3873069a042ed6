package reboot

import (
	"context"
	"time"

	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Aftermath says how long to look for a reboot that a script may have caused.
type Aftermath struct {
	// Grace is how long to wait for a sign.
	Grace time.Duration
	// Likely is set if the script has a reboot line. A drop alone then ends
	// nothing, since the old boot may take logins again.
	Likely bool
	// Lost is the script, if its outcome is unknown. It may still be at work.
	Lost *transport.Script
	// Follow waits for its end until the deadline, as Likely does.
	Follow bool
}

// Finding is what followed a script.
type Finding struct {
	// Leaving is set if the host has rebooted or is about to; call [Watch.Await].
	Leaving bool
	// Later is set beside Leaving if the reboot is only scheduled.
	Later bool
	// Dropped is set if the link broke.
	Dropped bool
	// Running is set if the lost script is still at work.
	Running bool
}

// Observe watches the host after a script, and returns with a live login.
func (w *Watch) Observe(ctx context.Context, a Aftermath) (Finding, error) {
	defer w.report.Waiting("")
	w.startClock()
	found := Finding{Dropped: a.Lost != nil}
	for until := time.Now().Add(a.Grace); ; {
		seen, err := w.look(ctx, "the host to come back")
		if err != nil {
			return found, w.unreachable(err)
		}
		found.Dropped = found.Dropped || seen.dropped
		found.Leaving = w.before.Known() && w.leaving(seen)
		if found.Leaving {
			found.Later = !seen.rebooted && seen.Phase != transport.Stopping
			return found, nil
		}
		waiting := "waiting for the host to disconnect"
		found.Running = a.Lost != nil && w.session.Inspect(ctx, a.Lost) == transport.FateRunning
		if found.Running {
			waiting = "waiting for the script, which is still at work on the host"
			if (a.Likely || a.Follow) && w.left() > 0 {
				until = time.Now().Add(max(a.Grace, time.Second))
			}
		}
		if w.session.Current() != nil && (time.Now().After(until) || found.Dropped && !a.Likely && !found.Running) {
			w.began = time.Time{}
			return found, nil
		}
		w.report.Waiting(waiting)
		if err := session.Sleep(ctx, w.session.PollInterval()); err != nil {
			return found, err
		}
	}
}

const (
	// soon is how near a scheduled reboot must be for SeeOff to wait for it. It
	// takes in "shutdown -r +1", and leaves later steps time to cancel a longer one.
	soon = time.Minute
	// goneAfter is how long a host must take no login to count as down.
	goneAfter = 2 * time.Second
)

// SeeOff watches for grace whether the host goes down. Unlike Observe, it does
// not need the host to come back.
func (w *Watch) SeeOff(ctx context.Context, grace time.Duration) (Finding, error) {
	defer w.report.Waiting("")
	began := time.Now()
	lastSeen := began
	for {
		w.report.Waiting("waiting for the host to go down")
		status, err := w.session.TryStatus(ctx)
		answered := err == nil
		if answered {
			lastSeen = time.Now()
		}
		due := status.RebootScheduled && status.RebootIn <= soon && time.Since(began) < w.options.Timeout
		switch {
		case ctx.Err() != nil:
			return Finding{}, context.Cause(ctx)
		case time.Since(lastSeen) > goneAfter, status.Phase == transport.Stopping, answered && w.onNewBoot(ctx):
			return Finding{Leaving: true}, nil
		case answered && !due && time.Since(began) > grace:
			return Finding{Leaving: status.RebootScheduled, Later: status.RebootScheduled}, nil
		}
		if err := session.Sleep(ctx, w.session.PollInterval()); err != nil {
			return Finding{}, err
		}
	}
}

func (w *Watch) onNewBoot(ctx context.Context) bool {
	boot, err := w.identify(ctx)
	return err == nil && boot.Differs(w.before)
}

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
	defer w.Session.Report.Waiting("")
	found := Finding{Dropped: a.Lost != nil}
	for until := time.Now().Add(a.Grace); ; {
		seen, err := w.look(ctx, "the host to come back")
		if err != nil {
			return found, w.unreachable(err)
		}
		found.Dropped = found.Dropped || seen.dropped
		if found.Leaving = w.Before.Known() && w.leaving(seen); found.Leaving {
			found.Later = !seen.rebooted && seen.Phase != transport.Stopping
			return found, nil
		}
		waiting := "waiting for the host to disconnect"
		if found.Running = w.stillRuns(ctx, a.Lost); found.Running {
			waiting = "waiting for the script, which is still at work on the host"
			if a.Likely && w.left() > 0 {
				until = time.Now().Add(max(a.Grace, time.Second))
			}
		}
		if w.Session.Current() != nil && (time.Now().After(until) || found.Dropped && !a.Likely && !found.Running) {
			w.began = time.Time{}
			w.Session.ExpectReboot(false)
			return found, nil
		}
		w.Session.Report.Waiting(waiting)
		if err := session.Sleep(ctx, w.Session.PollInterval()); err != nil {
			return found, err
		}
	}
}

func (w *Watch) stillRuns(ctx context.Context, script *transport.Script) bool {
	host := w.Session.Current()
	if script == nil || host == nil {
		return false
	}
	var fate transport.Fate
	var err error
	// The host may fall silent at any moment, which is the reboot that is awaited.
	w.Session.Guard(ctx, w.Session.Conn, func(ctx context.Context) transport.Outcome {
		fate, err = host.Inspect(ctx, script)
		return transport.Exited{}
	})
	if err != nil && !transport.IsFinal(err) {
		w.Session.Drop()
		return true
	}
	return fate == transport.FateRunning
}

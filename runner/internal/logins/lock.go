package logins

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

const (
	// comebackTime is how long a run that is between two logins, as in a reboot,
	// is given to take its lock again before one that waits may have it.
	comebackTime = 8 * time.Second
	// regainTimeout is how long such a run waits for those that are only looking.
	regainTimeout = 15 * time.Second
	// lookTimeout bounds a look at the locks of all places.
	lookTimeout = time.Minute
)

// lockWait paces the wait for another run of the instance.
type lockWait struct {
	timeout time.Duration
	report  Reporter
	// held is set once this run has had the lock and gone ahead.
	held bool

	began time.Time
	pause time.Duration
	// vacantSince is when each place's lock was found free although its run had not ended.
	vacantSince map[record.Account]time.Time
}

func newLockWait(timeout time.Duration, report Reporter) lockWait {
	return lockWait{timeout: timeout, report: report, vacantSince: map[record.Account]time.Time{}}
}

// These are locks that are free, but whose run may only be between two logins,
// or waiting for a host that is down. Once time is up, they count as free.
var errMayComeBack, errHostAway = &transport.BusyError{}, &transport.BusyError{}

// hasTime reports whether the run may go on waiting before its first step.
func (w *lockWait) hasTime() bool {
	return !w.held && w.timeout > 0 && (w.began.IsZero() || time.Since(w.began) < w.timeout)
}

// checkFree refuses a login that has taken the lock too soon.
func (w *lockWait) checkFree(account record.Account, facts transport.Facts) error {
	if !w.hasTime() {
		return nil
	}
	stored, _ := record.Decode(facts.Record)
	if !stored.MadeOn(facts) || !stored.MayBeLive() {
		return nil
	}
	if w.vacantSince[account].IsZero() {
		w.vacantSince[account] = time.Now()
	}
	if time.Since(w.vacantSince[account]) < comebackTime {
		return errMayComeBack
	}
	return nil
}

// wait pauses before the next try at the lock, or returns busy if time is up.
// The first of a series of tries passes first.
func (w *lockWait) wait(ctx context.Context, busy error, first bool) error {
	if w.began.IsZero() || first && w.held {
		w.began, w.pause = time.Now(), 100*time.Millisecond
		if !w.held && w.timeout > 0 {
			w.report.Notice(fmt.Sprintf("Another tfprov run is at work on this instance. Waiting for up to %s...", w.timeout))
		}
	}
	timeout, longest := w.timeout, 2*time.Second
	if w.held {
		// Two runs that have both gone ahead must not wait long for each other.
		timeout, longest = regainTimeout, 200*time.Millisecond
	}
	left := timeout - time.Since(w.began)
	vacant := errors.Is(busy, errMayComeBack)
	if !vacant {
		clear(w.vacantSince)
	}
	if left <= 0 && !vacant && !errors.Is(busy, errHostAway) {
		return busy
	}
	w.pause = min(2*w.pause, longest)
	w.report.Waiting("waiting for another tfprov run of this instance to end")
	defer w.report.Waiting("")
	if err := session.Sleep(ctx, min(w.pause/2+rand.N(w.pause), left)); err != nil {
		return fmt.Errorf("%w while waiting for another tfprov run of this instance", err)
	}
	return nil
}

// awaitLock is [session.Config.AwaitLock].
func (l *Logins) awaitLock(ctx context.Context, busy error, first bool) error {
	if l.visiting && !l.lock.held {
		// The survey must not wait for one lock while it holds another.
		return busy
	}
	return l.lock.wait(ctx, busy, first)
}

// Locked reports whether another run holds the record, in any place that read-only logins have read.
func (l *Logins) Locked(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookTimeout, session.ErrSilent)
	defer cancel()
	for _, m := range l.all {
		host := m.session.Current()
		if host == nil {
			continue
		}
		if locked, err := host.Locked(ctx); locked || err != nil {
			return locked, err
		}
	}
	return l.config.Journal.IsLockedLocally(), nil
}

// OpenLocal locks the record of an instance that has no host.
func (l *Logins) OpenLocal(ctx context.Context) error {
	for {
		busy := l.config.Journal.OpenLocal()
		if busy == nil {
			return nil
		}
		if err := l.lock.wait(ctx, busy, false); err != nil {
			return err
		}
	}
}

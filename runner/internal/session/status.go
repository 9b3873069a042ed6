package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// ErrSilent is [Session.Status]'s error for a host that gave no answer in time.
var ErrSilent = errors.New("no answer")

// Status asks the present login, and drops it unless it answers promptly: a
// new login finds a rebooted host sooner than the keepalives would.
func (s *Session) Status(ctx context.Context) (transport.Status, error) {
	status, err := s.ask(ctx, s.host)
	if err != nil && ctx.Err() == nil {
		s.Drop()
	}
	return status, err
}

func (s *Session) ask(ctx context.Context, host transport.Host) (transport.Status, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.patience(), ErrSilent)
	defer cancel()
	status, err := host.Status(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return status, err
}

// Look is Status that logs in again if need be, within timeout, and says whether
// the link broke. A silent login is kept until a new one works: it may be only
// slow, and a script may have taken away the means to log in again.
func (s *Session) Look(ctx context.Context, timeout time.Duration, what string) (status transport.Status, dropped bool, err error) {
	racing, answered := context.WithCancel(ctx)
	defer answered()
	var asking sync.WaitGroup
	asked := ErrSilent
	if old := s.host; old != nil {
		patient, over := context.WithTimeout(racing, s.patience())
		asking.Go(func() {
			defer over()
			if status, asked = old.Status(racing); asked == nil {
				answered()
			}
			dropped = asked != nil && racing.Err() == nil
		})
		<-patient.Done()
	}
	var host transport.Host
	if err = context.Cause(racing); err == nil {
		host, err = s.login(racing, s.Conn, s.Login, timeout, what, &s.pace)
	}
	answered()
	asking.Wait()
	switch {
	case host != nil:
		s.Drop()
		return host.Facts().Status, dropped, s.adopt(ctx, host)
	case asked == nil:
		s.heard = time.Now()
		return status, false, nil
	case ctx.Err() == nil:
		s.Drop()
	}
	return status, dropped, err
}

// patience is how long a healthy login may take to answer.
func (s *Session) patience() time.Duration { return max(500*time.Millisecond, 2*s.pace.login) }

// ErrRebooted is why [Session.Guard] gave a command up.
var ErrRebooted = errors.New("the host rebooted")

// Guard runs a command that may reboot the host. A forced reboot leaves the
// link open and mute, so whenever it falls silent Guard looks for a new boot
// through conn, and gives the command up as lost if it finds one.
func (s *Session) Guard(ctx context.Context, conn *plan.Connection, run func(context.Context) transport.Outcome) transport.Outcome {
	if !s.host.Facts().MayFreeze {
		return run(ctx)
	}
	guarded, cancel := context.WithCancelCause(ctx)
	var sentry sync.WaitGroup
	sentry.Go(func() {
		if s.seesNewBoot(guarded, conn) {
			cancel(ErrRebooted)
		}
	})
	outcome := run(guarded)
	cancel(nil)
	sentry.Wait()
	s.Report.Waiting("")
	if lost, ok := outcome.(transport.Lost); ok && errors.Is(context.Cause(guarded), ErrRebooted) {
		lost.Err = ErrRebooted
		return lost
	}
	return outcome
}

func (s *Session) seesNewBoot(ctx context.Context, conn *plan.Connection) bool {
	began, pace := time.Now(), s.pace
	for Sleep(ctx, max(s.PollInterval(), min(time.Since(began)/10, 2*time.Second))) == nil {
		if _, err := s.ask(ctx, s.host); !errors.Is(err, ErrSilent) {
			continue
		}
		// A read-only login leaves the command alone if it is merely slow.
		login := transport.Login{Run: NewID(), ReadOnly: true, Warn: s.Report.Warn}
		host, err := s.login(ctx, conn, login, s.Conn.KeepaliveTimeout, "the host, which has gone silent", &pace)
		if err != nil {
			return false
		}
		boot := host.Facts().Status.Boot
		drop(host)
		if boot.Differs(s.boot) {
			return true
		}
	}
	return false
}

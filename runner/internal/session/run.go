package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tfprov/runner/internal/transport"
)

// Job is a script that must run at most once.
type Job struct {
	// Try runs it on a login. It is called again only after a try that is known
	// not to have started, and returns the script of that try if there is one.
	Try func(ctx context.Context, host transport.Host) (transport.Outcome, *transport.Script)
	// Patience, if longer than the connection's timeout, bounds a login after a loss.
	Patience time.Duration
	// OnLoss, if set, is called when the link is lost under a started script.
	OnLoss func()
}

// StoppedError is the reason in a [transport.Lost] whose context ended.
type StoppedError struct {
	Cause error
	// Kill is nil if the script's processes are known to be gone.
	Kill error
}

func (e *StoppedError) Error() string {
	if e.Kill != nil {
		return fmt.Sprintf("%s, and the script may still be running, because it could not be stopped: %s", e.Cause, e.Kill)
	}
	return e.Cause.Error() + "; the script was stopped"
}

func (e *StoppedError) Unwrap() error { return e.Cause }

// Run runs a job to its outcome. What never started is tried again within the
// connection's timeout, unless the reason is final or a shutdown. A resumable
// script is followed over any number of logins. If ctx ends, the script is killed.
func (s *Session) Run(ctx context.Context, job Job) (transport.Outcome, *transport.Script) {
	retry := retrier{session: s}
	for {
		host, err := retry.host(ctx)
		if err != nil {
			return transport.NeverStarted{Err: err}, nil
		}
		outcome, script := job.Try(ctx, host)
		if lost, ok := outcome.(transport.Lost); ok && script != nil {
			outcome = s.recover(ctx, job, script, lost)
		}
		s.heard = time.Now()
		s.Log.Debug("script ended", "host", s.Conn.Host, "outcome", fmt.Sprintf("%T%+[1]v", outcome))
		never, ok := outcome.(transport.NeverStarted)
		if !ok {
			return outcome, script
		}
		if err := retry.after(ctx, never.Err, "The script did not start"); err != nil {
			return transport.NeverStarted{Err: err}, nil
		}
	}
}

// recover finds out what can still be known about a lost script.
func (s *Session) recover(ctx context.Context, job Job, script *transport.Script, lost transport.Lost) transport.Outcome {
	patience := max(job.Patience, s.Conn.Timeout)
	for pause := time.Duration(0); ; pause = s.PollInterval() {
		if Sleep(ctx, pause) != nil {
			return transport.Lost{Started: lost.Started, Err: &StoppedError{Cause: context.Cause(ctx), Kill: s.Kill(ctx, script)}}
		}
		if transport.IsFinal(lost.Err) {
			return lost
		}
		s.Drop()
		if lost.Started && job.OnLoss != nil {
			job.OnLoss()
		}
		if lost.Started && !script.Resumable {
			return lost
		}
		if !errors.Is(lost.Err, ErrRebooted) {
			s.Report.Notice("Connection lost (" + lost.Err.Error() + "). Reconnecting...")
		}
		host, err := s.Reach(ctx, patience, "a connection, to learn what became of the script")
		if err != nil && ctx.Err() == nil {
			return transport.Lost{Started: lost.Started, Err: fmt.Errorf("%w, and the host did not come back: %w", lost.Err, err)}
		}
		if err != nil {
			continue
		}
		if !lost.Started {
			fate, err := host.Inspect(ctx, script)
			switch {
			case transport.IsFinal(err):
				return lost
			case err != nil:
				continue
			case fate == transport.FateNeverRan:
				return transport.NeverStarted{Err: errReconnected}
			case !script.Resumable:
				return lost
			}
		}
		outcome := host.Follow(ctx, script)
		switch o := outcome.(type) {
		case transport.Lost:
			lost = transport.Lost{Started: true, Err: o.Err}
		case transport.NeverStarted:
			lost = transport.Lost{Started: true, Err: o.Err}
		default:
			return outcome
		}
	}
}

// Kill stops a script after its context has ended, over a new login if need be.
func (s *Session) Kill(ctx context.Context, script *transport.Script) error {
	limit := max(time.Minute, s.Conn.KeepaliveTimeout)
	ctx, cancel := s.Cleanup(ctx, limit)
	defer cancel()
	defer s.Report.Waiting("")
	for {
		// The link may have frozen, and an interrupt leaves no time to find that out.
		if s.host == nil || s.host.Facts().MayFreeze {
			if _, _, err := s.Look(ctx, limit/2, "a connection, to stop the script"); err != nil {
				return err
			}
		}
		s.Report.Waiting("waiting for the script to stop")
		if err := s.host.Kill(ctx, script); err == nil || transport.IsFinal(err) {
			return err
		}
		s.Drop()
		if Sleep(ctx, s.PollInterval()) != nil {
			return errors.New("the host did not answer")
		}
	}
}

// Do calls something that is safe to repeat, again on a new login after any
// failure but a final one or a shutdown. What starts the sentence that says so.
func (s *Session) Do(ctx context.Context, what string, call func(transport.Host) error) error {
	retry := retrier{session: s}
	for {
		host, err := retry.host(ctx)
		if err != nil {
			return err
		}
		if err = call(host); err == nil {
			s.heard = time.Now()
			return nil
		}
		if err := retry.after(ctx, err, what); err != nil {
			return err
		}
	}
}

// errReconnected is why a script that a new login has barred never started.
var errReconnected = errors.New("the connection was lost before the script started")

// retrier spends the connection's timeout, counted from the first failure.
type retrier struct {
	session  *Session
	deadline time.Time
	failures int
}

func (r *retrier) host(ctx context.Context) (transport.Host, error) {
	if r.failures == 0 {
		return r.session.Host(ctx)
	}
	return r.session.HostWithin(ctx, max(time.Until(r.deadline), r.session.Conn.Timeout/4))
}

// after returns nil if another try should follow err.
func (r *retrier) after(ctx context.Context, err error, what string) error {
	s := r.session
	if r.failures++; r.failures == 1 {
		r.deadline = time.Now().Add(s.Conn.Timeout)
	}
	switch {
	case ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)):
		return context.Cause(ctx)
	case ctx.Err() != nil || transport.IsFinal(err) || errors.Is(err, transport.ErrShuttingDown):
		return err
	case time.Now().After(r.deadline):
		return &LoginError{Timeout: s.Conn.Timeout, Last: err}
	case !errors.Is(err, errReconnected):
		s.Report.Notice(what + " (" + err.Error() + "). Reconnecting...")
		s.Drop()
	}
	return Sleep(ctx, min(time.Duration(r.failures-1)*100*time.Millisecond, 2*time.Second))
}

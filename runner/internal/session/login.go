package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// LoginError means that no attempt to log in succeeded.
type LoginError struct {
	// Timeout is zero if the failure was final.
	Timeout time.Duration
	Last    error
}

func (e *LoginError) Error() string {
	if e.Timeout == 0 {
		return e.Last.Error()
	}
	return fmt.Sprintf("timeout after %s - last error: %s", e.Timeout.Round(time.Second/10), e.Last)
}

func (e *LoginError) Unwrap() error { return e.Last }

// pace is how long the last good login took: to the server's first word, and in all.
type pace struct{ greeting, login time.Duration }

// The pauses after each kind of failure; the last of each repeats. A server
// that never answered pays nothing for an attempt. OpenSSH charges a client one
// second for an abandoned login and five for a refused one, and shuts it out at
// fifteen. Passwords are slower still, to spare the account a lockout.
var (
	unansweredPauses = []time.Duration{200 * time.Millisecond}
	abandonedPauses  = []time.Duration{100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second}
	refusedPauses    = []time.Duration{250 * time.Millisecond, 750 * time.Millisecond, 4500 * time.Millisecond, 5 * time.Second}
	passwordPauses   = []time.Duration{2 * time.Second, 5 * time.Second, 10 * time.Second, 20 * time.Second, 40 * time.Second, time.Minute}
)

// backoff picks the pause after each failed attempt.
type backoff struct{ abandoned, refused, passwords int }

func (b *backoff) after(a attempt) time.Duration {
	next := func(count *int, pauses []time.Duration) time.Duration {
		*count++
		return pauses[min(*count, len(pauses))-1]
	}
	var refusal *transport.AuthError
	switch refused := errors.As(a.err, &refusal); {
	case refused && refusal.Password:
		return next(&b.passwords, passwordPauses)
	case refused:
		return next(&b.refused, refusedPauses)
	case a.greeted:
		return next(&b.abandoned, abandonedPauses)
	default:
		// A server that starts again has forgotten its penalties.
		b.abandoned, b.refused = 0, 0
		return unansweredPauses[0]
	}
}

// login tries until it succeeds, fails for good, or runs out of time.
func (s *Session) login(ctx context.Context, conn *plan.Connection, login transport.Login, timeout time.Duration, what string, pace *pace) (transport.Host, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting := "waiting for " + what
	s.config.Report.Waiting(waiting)
	var pauses backoff
	var last error
	for {
		a := s.race(bounded, conn, login, pace)
		switch {
		case a.err == nil:
			s.config.Report.Waiting("")
			return a.host, nil
		case transport.IsFinal(a.err):
			return nil, &LoginError{Last: a.err}
		case bounded.Err() == nil:
			s.config.Log.Debug("login failed", "host", conn.Host, "error", a.err)
			s.explain(last, a.err, what)
			last = a.err
			s.config.Report.Waiting(waiting + ": " + last.Error())
		case last == nil && a.greeted:
			last = fmt.Errorf("%s answered, but the login did not finish: %w", conn.Host, a.err)
		case last == nil:
			last = fmt.Errorf("no answer from %s", conn.Host)
		}
		if Sleep(bounded, pauses.after(a)) == nil {
			continue
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w while %s: %w", context.Cause(ctx), waiting, last)
		}
		return nil, &LoginError{Timeout: timeout, Last: last}
	}
}

// explain shows a refusal at once, since it is as likely a mistake as a machine
// whose keys have yet to arrive.
func (s *Session) explain(last, err error, what string) {
	var refusal *transport.AuthError
	if errors.As(err, &refusal) && (last == nil || last.Error() != err.Error()) {
		s.config.Report.Notice("Waiting for " + what + ": " + err.Error())
	}
}

type attempt struct {
	host    transport.Host
	err     error
	greeted bool
	pace    pace
}

// race makes one attempt to log in. While the server says nothing, it keeps
// dialling beside the first connection, because the kernel would wait ever
// longer to repeat a packet that a rebooting host dropped. The first connection
// to be greeted is the only one that goes on to log in.
func (s *Session) race(ctx context.Context, conn *plan.Connection, login transport.Login, known *pace) attempt {
	r := &racers{results: make(chan racer)}
	defer r.finish()
	redial := 3 * time.Second
	if known.login != 0 {
		redial = max(400*time.Millisecond, 2*known.greeting)
	}
	ticker := time.NewTicker(redial)
	defer ticker.Stop()
	for {
		r.start(ctx, func(ctx context.Context, greeted func()) (transport.Host, error) {
			return s.config.Connect(ctx, conn, login, greeted)
		})
		for waiting := true; waiting; {
			select {
			case <-ticker.C:
				waiting = false
			case done := <-r.results:
				if r.decides(done) {
					if done.err == nil {
						*known = done.pace
					}
					return done.attempt
				}
			}
		}
	}
}

// racers are the overlapping connections of one attempt: the first, which a
// slow link needs, and the newest.
type racers struct {
	results chan racer
	running int

	mu      sync.Mutex
	cancels []context.CancelFunc
	// winner counts from 1, and is 0 until a connection is greeted.
	winner int
}

type racer struct {
	attempt
	number int
}

func (r *racers) start(ctx context.Context, connect func(context.Context, func()) (transport.Host, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.winner != 0 || ctx.Err() != nil && r.running > 0 {
		return
	}
	if n := len(r.cancels); n > 1 {
		r.cancels[n-1]()
	}
	ctx, cancel := context.WithCancel(ctx)
	r.cancels = append(r.cancels, cancel)
	r.running++
	me, began := racer{number: len(r.cancels)}, time.Now()
	go func() {
		host, err := connect(ctx, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.winner == 0 && ctx.Err() == nil {
				r.winner, me.greeted, me.pace.greeting = me.number, true, time.Since(began)
				r.cancelOthers()
			}
		})
		r.mu.Lock()
		me.host, me.err, me.pace.login = host, err, time.Since(began)
		result := me
		r.mu.Unlock()
		r.results <- result
	}()
}

func (r *racers) cancelOthers() {
	for i, cancel := range r.cancels {
		if i+1 != r.winner {
			cancel()
		}
	}
}

// decides reports whether a connection's end is the attempt's. That of one
// which was given up is not.
func (r *racers) decides(done racer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	if done.number == r.winner || r.winner == 0 && (done.err == nil || done.number == 1 || done.number == len(r.cancels)) {
		return true
	}
	if done.host != nil {
		drop(done.host)
	}
	return false
}

func (r *racers) finish() {
	r.mu.Lock()
	for _, cancel := range r.cancels {
		cancel()
	}
	r.mu.Unlock()
	for ; r.running > 0; r.running-- {
		if done := <-r.results; done.host != nil {
			drop(done.host)
		}
	}
}

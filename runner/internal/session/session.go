// Package session keeps an instance logged in to a host. It is the only place
// that logs in again or repeats a call, and it repeats only what is known not
// to have happened.
package session

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Connector makes one attempt to log in, and calls greeted when the server first answers.
type Connector func(ctx context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error)

// Reporter tells the user what a session is doing.
type Reporter interface {
	// Connecting and Connected frame a login that a step needs.
	Connecting(conn *plan.Connection)
	Connected()
	// Waiting sets what the next heartbeat says, or clears it with "".
	Waiting(text string)
	Notice(text string)
	Warn(text string)
}

// Config is what the sessions of an instance share.
type Config struct {
	Connect Connector
	Report  Reporter
	Log     *slog.Logger
	// Interrupt ends when the user stops the run, which cuts clean-up short.
	Interrupt context.Context
}

// Session is a series of logins over one connection. It is for one goroutine.
type Session struct {
	Config
	// Conn may be replaced; the next login uses it.
	Conn *plan.Connection
	// Login is passed to the transport.
	Login transport.Login
	// OnLogin, if set, sees each new login before anyone else, and may refuse it.
	OnLogin func(transport.Host) error

	host      transport.Host
	worn      bool
	held      bool
	announced bool
	// boot is the last one seen; a change is a warning unless it is expected.
	boot     transport.Boot
	expected bool
	// away, if not zero, replaces the next login's timeout.
	away time.Duration
	pace pace
	// heard is when the present login last showed that its link is alive.
	heard time.Time
}

// New returns a session that has yet to log in.
func New(config Config, conn *plan.Connection) *Session {
	return &Session{Config: config, Conn: conn, Login: transport.Login{Run: NewID(), Warn: config.Report.Warn}}
}

// NewID returns a random word of letters and digits.
func NewID() string { return rand.Text()[:16] }

// Current returns the present login, or nil. Its link may have died.
func (s *Session) Current() transport.Host { return s.host }

// Boot returns the boot of the latest login.
func (s *Session) Boot() transport.Boot { return s.boot }

// Used reports whether a step has had a login from this session.
func (s *Session) Used() bool { return s.announced }

// Host returns a login that is fit for a step, making one within the
// connection's timeout if need be.
func (s *Session) Host(ctx context.Context) (transport.Host, error) {
	return s.HostWithin(ctx, max(s.Conn.Timeout, s.away))
}

// HostWithin is Host with a timeout of the caller's.
func (s *Session) HostWithin(ctx context.Context, timeout time.Duration) (transport.Host, error) {
	if s.host != nil && !s.held && (s.worn || s.host.Stale()) {
		_ = s.Close(ctx)
	}
	before, announce := s.boot, s.host == nil || !s.announced
	if announce {
		s.Report.Connecting(s.Conn)
	}
	// A script sent down a link that died unnoticed could not be told from one that ran.
	if s.host == nil || s.host.Facts().MayFreeze && time.Since(s.heard) > idleLimit {
		if _, _, err := s.Look(ctx, timeout, "a connection"); err != nil {
			return nil, err
		}
	}
	if s.announced, s.away = true, 0; announce {
		s.expected = false
		s.Report.Connected()
	}
	if status := s.host.Facts().Status; status.Boot.Differs(before) && status.Phase == transport.Starting {
		s.awaitStart(ctx, s.host)
	}
	return s.host, nil
}

// idleLimit is how long a login may go unused before it is checked.
const idleLimit = 50 * time.Millisecond

// Doubt makes the next step check the login, however recently it was used.
func (s *Session) Doubt() { s.heard = time.Time{} }

// Reach returns the present login, or makes one without announcing it. What
// names the thing that is waited for.
func (s *Session) Reach(ctx context.Context, timeout time.Duration, what string) (transport.Host, error) {
	if s.host != nil {
		return s.host, nil
	}
	host, err := s.login(ctx, s.Conn, s.Login, timeout, what, &s.pace)
	if err != nil {
		return nil, err
	}
	err = s.adopt(ctx, host)
	return s.host, err
}

// Knock makes a single attempt to log in, unless there is a login already.
func (s *Session) Knock(ctx context.Context, timeout time.Duration) (transport.Host, error) {
	if s.host != nil {
		return s.host, nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(timeout, 3*s.pace.login))
	defer cancel()
	result := s.race(ctx, s.Conn, s.Login, &s.pace)
	if result.err == nil {
		result.err = s.adopt(ctx, result.host)
	}
	return s.host, result.err
}

func (s *Session) adopt(ctx context.Context, host transport.Host) error {
	boot := host.Facts().Status.Boot
	if boot.Differs(s.boot) && !s.expected {
		s.Report.Warn("The host has rebooted since the last step, although no step asked for it.")
	}
	s.host, s.boot, s.worn, s.heard = host, boot, false, time.Now()
	if s.OnLogin == nil {
		return nil
	}
	if err := s.OnLogin(host); err != nil {
		_ = s.Close(ctx)
		return &LoginError{Last: transport.Final(err)}
	}
	return nil
}

// awaitStart gives a boot that no step waited for some time to finish starting.
func (s *Session) awaitStart(ctx context.Context, host transport.Host) {
	ctx, cancel := context.WithTimeout(ctx, s.Conn.Timeout/2)
	defer cancel()
	defer s.Report.Waiting("")
	s.Report.Waiting("waiting for the host to finish starting")
	for Sleep(ctx, s.PollInterval()) == nil {
		if status, err := host.Status(ctx); err != nil || status.Phase != transport.Starting {
			return
		}
	}
}

// ExpectReboot says whether a new boot needs no warning.
func (s *Session) ExpectReboot(expected bool) { s.expected = expected }

// Away notes that the host was last seen leaving, so the next step waits for
// it as for a reboot.
func (s *Session) Away(timeout time.Duration) { s.expected, s.away = true, timeout }

// IsAway reports whether the host has not been seen since [Session.Away].
func (s *Session) IsAway() bool { return s.away != 0 && s.host == nil }

// Renew makes the next step log in afresh. Until then the login still serves
// the run record.
func (s *Session) Renew() { s.worn = true }

// Hold keeps the present login in use until release is called, however stale.
// A script that asks for a reboot may have taken away the means to log in again.
func (s *Session) Hold() (release func()) {
	s.held = true
	return func() { s.held = false }
}

// Drop abandons a login whose link is broken.
func (s *Session) Drop() {
	if s.host != nil {
		drop(s.host)
		s.host = nil
	}
}

func drop(host transport.Host) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = host.Close(ended)
}

// Close ends the login in good order, even after ctx has ended. An error means
// that the host did not confirm it.
func (s *Session) Close(ctx context.Context) error {
	if s.host == nil {
		return nil
	}
	ctx, cancel := s.Cleanup(ctx, max(s.Conn.KeepaliveTimeout, 3*s.pace.login))
	defer cancel()
	err := s.host.Close(ctx)
	s.host = nil
	return err
}

// interruptGrace is how long one piece of clean-up may take after an interrupt.
const interruptGrace = 4 * time.Second

// Cleanup returns a context that outlives ctx by at most limit, and by only a
// moment after an interrupt.
func (s *Session) Cleanup(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	stop := context.AfterFunc(s.Interrupt, func() {
		if Sleep(ctx, interruptGrace) == nil {
			cancel()
		}
	})
	return ctx, func() { stop(); cancel() }
}

// PollInterval is the pause between questions to a host, which grows with what
// they cost it.
func (s *Session) PollInterval() time.Duration {
	return min(max(100*time.Millisecond, s.pace.login/4), 2*time.Second)
}

// Sleep waits for d, or returns the reason that ctx ended.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return context.Cause(ctx)
}

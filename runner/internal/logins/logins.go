// Package logins holds an instance's sessions. Between steps it has one login
// open, which carries the lock and the record: the next is made before the last
// is closed.
package logins

import (
	"context"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/journal"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Reporter tells the user what the logins are doing.
type Reporter interface {
	session.Reporter
	WarnOnce(text string)
}

// Config is what an instance's logins are given for good.
type Config struct {
	// Sessions is given to each session, with its Report, Login and hooks filled in.
	Sessions    session.Config
	Report      Reporter
	Journal     *journal.Journal
	LockTimeout time.Duration
	// ReadOnly logins lock nothing, and leave nothing on a host.
	ReadOnly bool
}

// Logins is for one goroutine.
type Logins struct {
	config Config
	// login is what every session asks of the transport.
	login transport.Login
	lock  lockWait

	all []*member
	// latest is the member that a step used last, or else the first that logged in.
	latest *member
	// visiting is set while logins are made for the record alone, beside each other.
	visiting bool
}

// member is a session, and the place of its latest login.
type member struct {
	session *session.Session
	place   *journal.Place
	// provisional is set if it was made to survey a later step's host, and serves no step.
	provisional bool
}

// New returns logins that keep no record.
func New(config Config) *Logins {
	return &Logins{
		config: config,
		login:  transport.Login{Holder: session.NewID(), Warn: config.Report.WarnOnce, ReadOnly: config.ReadOnly},
		lock:   newLockWait(config.LockTimeout, config.Report),
	}
}

// UseRecord makes every login read the record, and lock it unless they are read-only.
func (l *Logins) UseRecord() {
	l.login.Record = l.config.Journal.Name()
	l.login.IsForeign = record.IsForeign
}

// member returns the one that serves conn, which may be new. It is provisional only if that will do.
func (l *Logins) member(conn *plan.Connection, provisional bool) *member {
	serves := func(m *member) bool { return m.session.Serves(conn) && (provisional || !m.provisional) }
	if l.latest != nil && serves(l.latest) {
		return l.latest
	}
	if i := slices.IndexFunc(l.all, serves); i >= 0 {
		return l.all[i]
	}
	m := &member{provisional: provisional}
	config := l.config.Sessions
	config.Report, config.Login = l.config.Report, l.login
	config.Login.Provisional = provisional
	config.Admit = func(ctx context.Context, host transport.Host) error { return l.admit(ctx, m, host) }
	config.Connect, config.AwaitLock = l.connect, l.awaitLock
	m.session = session.New(config, conn)
	l.all = append(l.all, m)
	return m
}

func (l *Logins) connect(ctx context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error) {
	if login.Record != "" {
		login.Record, login.RecordOn = l.config.Journal.NameFor(conn)
	}
	return l.config.Sessions.Connect(ctx, conn, login, greeted)
}

// Begin returns the session for a step over conn.
func (l *Logins) Begin(ctx context.Context, conn *plan.Connection) *session.Session {
	m := l.member(conn, false)
	m.session.Begin(ctx, conn)
	if m.session.Current() != nil {
		l.handOver(ctx, m)
	}
	return m.session
}

// BeginLocal gets ready for a step that has no connection.
func (l *Logins) BeginLocal(ctx context.Context) {
	j := l.config.Journal
	first := !j.Marked()
	j.Mark(ctx)
	if l.latest == nil || !first && !j.LastingChanged() {
		return
	}
	if first {
		l.handOver(ctx, l.latest)
	}
	// A remote step waits for the record by itself, but a local one would not.
	host := l.latest.session.Current()
	if host == nil {
		return
	}
	if _, err := host.Status(ctx); err == nil {
		j.LastingStored()
	}
}

// admit sees each new login.
func (l *Logins) admit(ctx context.Context, m *member, host transport.Host) error {
	if l.login.Record != "" {
		if err := l.lock.checkFree(record.AccountOf(m.session.Conn()), host.Facts()); err != nil {
			return err
		}
		// The session may go on to another place, or to another login.
		whileOpen := func() transport.Host {
			if m.session.Current() != host {
				return nil
			}
			return host
		}
		if err := l.config.Journal.LoggedIn(ctx, m.session.Conn(), whileOpen); err != nil {
			return err
		}
		m.place = l.config.Journal.Place(m.session.Conn())
	}
	if l.visiting {
		return nil
	}
	l.lock.held = true
	l.handOver(ctx, m)
	return nil
}

// handOver closes every login but that of m. Another connection may lead to the
// same machine, where an open login would keep its user and its home busy.
func (l *Logins) handOver(ctx context.Context, m *member) {
	l.config.Journal.Mark(ctx)
	l.latest = m
	var linger time.Duration
	for _, other := range l.all {
		if other == m {
			continue
		}
		if other.session.Current() != nil && isOtherUserOf(other.session, m.session) {
			linger = logoutTime
		}
		_ = l.logOut(ctx, other)
		other.session.Leave(session.Unwatched, 0)
	}
	_ = session.Sleep(ctx, linger)
}

// logoutTime is how long a server is given to end the processes of a closed login.
// It says nothing when it has, and until then their user cannot be removed.
const logoutTime = 250 * time.Millisecond

func isOtherUserOf(a, b *session.Session) bool {
	return a.Conn().User != b.Conn().User && !a.Boot().Differs(b.Boot())
}

// logOut ends a login in good order, which confirms the record.
func (l *Logins) logOut(ctx context.Context, m *member) error {
	if m.session.Current() == nil {
		return nil
	}
	err := m.session.Close(ctx)
	if err == nil && m.place != nil {
		l.config.Journal.Confirm(m.place)
	}
	return err
}

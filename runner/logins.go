package runner

import (
	"context"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/session"
)

// logins holds an instance's sessions.
type logins struct {
	config   session.Config
	journal  *journal
	sessions []*session.Session
}

// Begin returns the session for conn. Another connection may lead to the same
// machine and change it, so only the one in use is trusted: the others are
// closed, but for the record's, which logs in afresh for its next step.
func (l *logins) Begin(ctx context.Context, conn *plan.Connection) *session.Session {
	var chosen *session.Session
	if own := l.journal.session; own != nil && own.Serves(conn) {
		chosen = own
	} else if own != nil {
		own.Leave(session.Unwatched, 0)
	}
	l.sessions = slices.DeleteFunc(l.sessions, func(s *session.Session) bool {
		if chosen == nil && s.Serves(conn) {
			chosen = s
			return false
		}
		_ = s.Close(ctx)
		return true
	})
	if chosen == nil {
		chosen = l.open(conn)
	}
	chosen.Begin(ctx, conn)
	return chosen
}

func (l *logins) open(conn *plan.Connection) *session.Session {
	s := session.New(l.config, conn)
	l.sessions = append(l.sessions, s)
	return s
}

// Redirect leaves the run record in the home of the user who first had it.
func (l *logins) Redirect(s *session.Session, to *plan.Connection, timeout time.Duration) *session.Session {
	if s == l.journal.session && to.User != s.Conn().User {
		s.Leave(session.Away, timeout)
		return l.open(to)
	}
	s.Redirect(to)
	return s
}

// Rebooted checks the record's login, which may have been to the old boot of this machine.
func (l *logins) Rebooted(ctx context.Context, s *session.Session) {
	if other := l.journal.session; other != nil && other != s && other.Current() != nil {
		_, _ = other.Status(ctx)
	}
}

// close ends every session in good order.
func (l *logins) close(ctx context.Context) {
	for _, s := range l.sessions {
		_ = s.Close(ctx)
	}
	l.journal.close(ctx)
}

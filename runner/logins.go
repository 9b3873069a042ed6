package runner

import (
	"context"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/session"
)

// session returns the instance's session for conn. Another connection may lead
// to the same machine and change it, so only the one in use is trusted: the
// others are closed, but for the record's, which logs in afresh for its next step.
func (in *instance) session(ctx context.Context, conn *plan.Connection) *session.Session {
	var chosen *session.Session
	in.sessions = slices.DeleteFunc(in.sessions, func(s *session.Session) bool {
		switch {
		case chosen == nil && sameLogin(*s.Conn, *conn):
			chosen, s.Conn = s, conn
		case s == in.journal.session:
			s.Renew()
			s.ExpectReboot(true)
		default:
			_ = s.Close(ctx)
			return true
		}
		return false
	})
	if chosen == nil {
		chosen = in.newSession(conn)
	}
	return chosen
}

func (in *instance) newSession(conn *plan.Connection) *session.Session {
	s := session.New(session.Config{
		Connect: in.run.connector.Connect, Report: in.report, Log: in.run.log.With("instance", in.plan.Address), Interrupt: in.run.interrupt,
	}, conn)
	in.sessions = append(in.sessions, s)
	return s
}

func sameLogin(a, b plan.Connection) bool {
	a.Timeout, a.Reuse = b.Timeout, b.Reuse
	return a == b
}

// logOut ends every session in good order.
func (in *instance) logOut(ctx context.Context) {
	for _, s := range in.sessions {
		if s != in.journal.session {
			_ = s.Close(ctx)
		}
	}
	in.journal.close(ctx)
}

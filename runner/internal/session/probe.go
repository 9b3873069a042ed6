package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Answer is what a probe printed, and how it ended.
type Answer struct {
	Code           int
	Stdout, Stderr string
}

// String describes a failed probe on one line.
func (a Answer) String() string {
	text := fmt.Sprintf("exit status %d", a.Code)
	said := strings.TrimSpace(a.Stdout + "\n" + a.Stderr)
	if said != "" {
		text += ": " + strings.TrimSpace(said[strings.LastIndexByte(said, '\n')+1:])
	}
	return text
}

// Probe runs a command that only asks a question, once, on the present login.
// After an error the caller may ask again.
func (s *Session) Probe(ctx context.Context, command string) (Answer, error) {
	var stdout, stderr Excerpt
	script := &transport.Script{ID: NewID(), Text: []byte(command + "\n"), Stdout: &stdout, Stderr: &stderr}
	outcome := s.Guard(ctx, s.Conn, func(ctx context.Context) transport.Outcome { return s.host.Run(ctx, script) })
	var err error
	switch o := outcome.(type) {
	case transport.Exited:
		return Answer{Code: o.Code, Stdout: stdout.String(), Stderr: stderr.String()}, nil
	case transport.NeverStarted:
		err = o.Err
	case transport.Lost:
		if err = o.Err; ctx.Err() != nil {
			_ = s.kill(ctx, script)
		}
	}
	if ctx.Err() == nil && !errors.Is(err, transport.ErrShuttingDown) {
		s.Drop()
	}
	return Answer{}, err
}

// Excerpt keeps the end of some output, in whole lines, since a secret that is
// cut in two would escape masking.
type Excerpt struct{ text []byte }

func (e *Excerpt) Write(p []byte) (int, error) {
	const keep = 16 << 10
	if e.text = append(e.text, p...); len(e.text) > keep {
		_, e.text, _ = bytes.Cut(e.text[len(e.text)-keep:], []byte("\n"))
	}
	return len(p), nil
}

func (e *Excerpt) String() string {
	return strings.TrimSpace(strings.ReplaceAll(string(e.text), "\r", ""))
}

// ErrRebooted is why [Session.Guard] gave a command up.
var ErrRebooted = errors.New("the host rebooted")

// Guard runs a command that may reboot the host. A forced reboot leaves the
// link open and mute, so whenever it falls silent Guard looks for a new boot
// through conn, and gives the command up as lost if it finds one.
func (s *Session) Guard(ctx context.Context, conn *plan.Connection, run func(context.Context) transport.Outcome) transport.Outcome {
	if s.Conn.Protocol != plan.SSH {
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

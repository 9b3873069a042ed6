package session

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

type silent struct{}

func (silent) Connecting(*plan.Connection) {}
func (silent) Connected()                  {}
func (silent) Waiting(string)              {}
func (silent) Notice(string)               {}
func (silent) Warn(string)                 {}

type idleHost struct{ transport.Host }

func (idleHost) Facts() transport.Facts      { return transport.Facts{} }
func (idleHost) Close(context.Context) error { return nil }

// reach logs in under a simulated clock, as after a quick earlier login.
func reach(t *testing.T, connect func(ctx context.Context, greeted func()) error) error {
	s := New(Config{
		Report: silent{}, Log: slog.New(slog.DiscardHandler), Interrupt: t.Context(),
		Connect: func(ctx context.Context, _ *plan.Connection, _ transport.Login, greeted func()) (transport.Host, error) {
			if err := connect(ctx, greeted); err != nil {
				return nil, err
			}
			return idleHost{}, nil
		},
	}, &plan.Connection{})
	s.pace = pace{greeting: time.Millisecond, login: 10 * time.Millisecond}
	_, err := s.Reach(t.Context(), 10*time.Minute, "the test")
	return err
}

func TestHostIsFoundSoonAfterAnyDowntime(t *testing.T) {
	for _, dropsPackets := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			up := time.Now().Add(7*time.Minute + 123*time.Millisecond)
			var logins atomic.Int32
			err := reach(t, func(ctx context.Context, greeted func()) error {
				switch {
				case time.Now().After(up):
					greeted()
					logins.Add(1)
					return Sleep(ctx, 2*time.Second)
				case dropsPackets:
					_ = Sleep(ctx, 15*time.Second)
				}
				return errors.New("down")
			})
			if late := time.Since(up) - 2*time.Second; err != nil || late > 500*time.Millisecond || logins.Load() != 1 {
				t.Errorf("error %v, %s late, %d logins begun", err, late, logins.Load())
			}
		})
	}
}

func TestSlowLinkKeepsItsFirstConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := reach(t, func(ctx context.Context, greeted func()) error {
			defer greeted()
			return Sleep(ctx, 5*time.Second)
		})
		if err != nil {
			t.Error(err)
		}
	})
}

// OpenSSH's penalties run down in real time, and bite at fifteen seconds.
func TestRetriesStayUnderTheServersPenalties(t *testing.T) {
	for penalty, failure := range map[time.Duration]error{
		time.Second: errors.New("closed"), 5 * time.Second: &transport.AuthError{Err: errors.New("refused")},
	} {
		synctest.Test(t, func(t *testing.T) {
			paidOff := time.Now()
			err := reach(t, func(_ context.Context, greeted func()) error {
				greeted()
				if paidOff = time.Now().Add(max(time.Until(paidOff), 0) + penalty); time.Until(paidOff) >= 15*time.Second {
					return transport.Final(errors.New("shut out"))
				}
				return failure
			})
			if !errors.Is(err, failure) {
				t.Errorf("got %v, want %v", err, failure)
			}
		})
	}
}

func TestRefusedPasswordsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		_ = reach(t, func(context.Context, func()) error {
			tries++
			return &transport.AuthError{Err: errors.New("refused"), Password: true}
		})
		if tries != 14 {
			t.Errorf("%d passwords were tried in ten minutes, want 14", tries)
		}
	})
}

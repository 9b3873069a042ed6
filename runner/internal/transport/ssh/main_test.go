//go:build linux

package ssh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/fixtures/sshhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv(agentVariable)
	goleak.VerifyTestMain(m)
}

// onEachServer runs a test against the embedded host, OpenSSH and Dropbear.
func onEachServer(t *testing.T, test func(*testing.T, machine.Host)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) machine.Host{
		"embedded": func(t *testing.T) machine.Host { return sshhost.New(t, sshhost.Options{}) },
		"openssh":  func(t *testing.T) machine.Host { return realhost.New(t, realhost.Options{}) },
		"dropbear": func(t *testing.T) machine.Host { return realhost.New(t, realhost.Options{Dropbear: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func dialer(t testing.TB) *Dialer {
	d := NewDialer(nil)
	t.Cleanup(d.Close)
	return d
}

func endpoint(h machine.Host) plan.Endpoint {
	return plan.Endpoint{Host: h.IP(), Port: h.Port(), User: h.User(), PrivateKey: h.PrivateKey()}
}

func connection(h machine.Host) *plan.Connection {
	return &plan.Connection{Protocol: plan.SSH, Endpoint: endpoint(h), KeepaliveTimeout: time.Minute}
}

// relayed returns a connection that passes through a relay.
func relayed(t testing.TB, h machine.Host, delay time.Duration) (*plan.Connection, *relay.Relay) {
	c, r := connection(h), relay.New(t, h.Addr(), relay.Options{Delay: delay})
	c.Host, c.Port = r.IP(), r.Port()
	return c, r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustDial(t testing.TB, d *Dialer, c *plan.Connection) transport.Link {
	t.Helper()
	// The attempt's context ends here, and the link must not notice.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l, err := d.Dial(ctx, c, nil)
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func start(t testing.TB, l transport.Link, terminal bool, command string) transport.Channel {
	t.Helper()
	ch, err := l.Open(t.Context(), terminal)
	must(t, err)
	t.Cleanup(ch.Close)
	must(t, ch.Start(t.Context(), command))
	return ch
}

// finish returns the output of a command that must succeed.
func finish(t testing.TB, ch transport.Channel) string {
	t.Helper()
	var out strings.Builder
	if o := ch.Wait(t.Context(), &out, nil); o != (transport.Exited{}) {
		t.Fatalf("got %T%+v with output %q", o, o, out.String())
	}
	return strings.TrimSpace(out.String())
}

func run(t testing.TB, l transport.Link, command string) string {
	t.Helper()
	return finish(t, start(t, l, false, command))
}

func wantLogin(t testing.TB, d *Dialer, c *plan.Connection) {
	t.Helper()
	l := mustDial(t, d, c)
	defer l.Close()
	want(t, run(t, l, "echo in"), "in")
}

func want[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error %q lacks %q", err, part)
		}
	}
}

// The kinds of failure that the runner tells apart.
const (
	final           = "final"
	refusedKey      = "refused"
	refusedPassword = "refused password"
	passing         = "passing"
)

func kindOf(err error) string {
	refusal, refused := errors.AsType[*transport.AuthError](err)
	switch {
	case transport.IsFinal(err):
		return final
	case refused && refusal.Password:
		return refusedPassword
	case refused:
		return refusedKey
	default:
		return passing
	}
}

func wantFailure(t testing.TB, d *Dialer, c *plan.Connection, kind string, parts ...string) {
	t.Helper()
	l, err := d.Dial(t.Context(), c, nil)
	if err == nil {
		l.Close()
	}
	wantError(t, err, parts...)
	if got := kindOf(err); got != kind {
		t.Errorf("the error %q is %s, want %s", err, got, kind)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func newKey(t testing.TB, kind string) machine.Key {
	t.Helper()
	key, err := machine.NewKey(kind)
	must(t, err)
	return key
}

func tempFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

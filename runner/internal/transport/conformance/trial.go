package conformance

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"tfprov/runner/internal/transport"
)

// limit bounds one test, generously, since the machine may be loaded.
const limit = 4 * time.Minute

// trial is one test on one machine.
type trial struct {
	*testing.T
	*Machine
	say      Dialect
	terminal bool
	ctx      context.Context
	// run is the Login.Run of the test's own logins.
	run string
}

func newTrial(t *testing.T, s Subject) *trial {
	m := s.Start(t)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	return &trial{T: t, Machine: m, say: s.Dialect, terminal: s.Terminal, ctx: ctx, run: word()}
}

func word() string { return strings.ToLower(rand.Text()[:12]) }

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tryLogin returns a login that is dropped at the end of the test.
func (t *trial) tryLogin(login transport.Login) (transport.Host, error) {
	login.Warn = func(text string) { t.Errorf("unexpected warning: %s", text) }
	h, err := t.Connect(t.ctx, login)
	if err == nil {
		t.Cleanup(func() { drop(h) })
	}
	return h, err
}

// loginAs tries again, as the runner does, unless the failure is final.
func (t *trial) loginAs(login transport.Login) transport.Host {
	t.Helper()
	for {
		h, err := t.tryLogin(login)
		if err == nil {
			return h
		}
		if transport.IsFinal(err) || t.ctx.Err() != nil {
			t.Fatalf("login: %v", err)
		}
		t.Logf("login, to be tried again: %v", err)
		time.Sleep(100 * time.Millisecond)
	}
}

func (t *trial) login() transport.Host {
	t.Helper()
	return t.loginAs(transport.Login{Run: t.run})
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// drop ends a login as the death of tfprov would.
func drop(h transport.Host) { _ = h.Close(ended()) }

func (t *trial) eventually(what string, holds func() bool) {
	t.Helper()
	for !holds() {
		if t.ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (t *trial) path(name string) string { return t.Dir + "/" + name }

// lines returns the words in a file on the host, which may be missing.
func (t *trial) lines(name string) string {
	data, _ := os.ReadFile(t.Local(name))
	return strings.Join(strings.Fields(string(data)), " ")
}

func (t *trial) wantLines(name, want string) {
	t.Helper()
	if got := t.lines(name); got != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (t *trial) wantClean() {
	t.Helper()
	// A host may finish removing its own program just after it has answered.
	for began := time.Now(); len(t.Leftovers()) > 0 && time.Since(began) < 15*time.Second; {
		time.Sleep(50 * time.Millisecond)
	}
	if left := t.Leftovers(); len(left) > 0 {
		t.Errorf("left on the host: %q", left)
	}
}

// text collects output.
type text struct {
	mu   sync.Mutex
	data strings.Builder
}

func (x *text) Write(p []byte) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.data.Write(p)
}

func (x *text) String() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return strings.ReplaceAll(x.data.String(), "\r\n", "\n")
}

// script is a script with its output.
type script struct {
	*transport.Script
	out *text
}

func (t *trial) script(lines ...string) script {
	out := &text{}
	return script{&transport.Script{ID: word(), Text: []byte(strings.Join(lines, "\n") + "\n"), Interpreter: t.say.Interpreter, Stdout: out}, out}
}

// gated returns a script that notes each start in the file "ran", prints
// "ready", and runs the rest once the file "gate" exists.
func (t *trial) gated(rest ...string) script {
	return t.script(append([]string{t.say.Append(t.path("ran"), "once"), t.say.Print("ready"), t.say.Await(t.path("gate"))}, rest...)...)
}

func (t *trial) openGate() { t.must(t.WriteFile("gate", "")) }

// until makes a call in the background and returns once the script has printed
// mark. The function that it returns waits for the outcome.
func (t *trial) until(mark string, s script, call func() transport.Outcome) func() transport.Outcome {
	t.Helper()
	done := make(chan transport.Outcome, 1)
	go func() { done <- call() }()
	t.eventually("the script prints "+mark, func() bool {
		over := len(done) > 0
		printed := strings.Contains(s.out.String(), mark)
		if over && !printed {
			t.Fatalf("the script ended with %s before it printed %q; output: %q", describe(<-done), mark, clip(s.out.String()))
		}
		return printed
	})
	return func() transport.Outcome { return <-done }
}

// begin runs a script until it prints "ready".
func (t *trial) begin(h transport.Host, s script) func() transport.Outcome {
	t.Helper()
	return t.until("ready", s, func() transport.Outcome { return h.Run(t.ctx, s.Script) })
}

func describe(o transport.Outcome) string { return fmt.Sprintf("%T%+v", o, o) }

func clip(text string) string {
	if len(text) > 400 {
		return text[:200] + "..." + text[len(text)-200:]
	}
	return text
}

func (t *trial) wantExit(o transport.Outcome, code int, s script) {
	t.Helper()
	if exit, ok := o.(transport.Exited); !ok || exit.Code != code {
		t.Fatalf("got %s, want exit code %d; output: %q", describe(o), code, clip(s.out.String()))
	}
}

func (t *trial) wantLost(o transport.Outcome) transport.Lost {
	t.Helper()
	lost, ok := o.(transport.Lost)
	if !ok || lost.Err == nil || t.ctx.Err() != nil {
		t.Fatalf("got %s, want Lost with a reason", describe(o))
	}
	return lost
}

func (t *trial) wantOutput(got *text, want string) {
	t.Helper()
	if got := got.String(); got != want {
		t.Errorf("got %d bytes of output, %q; want %d, %q", len(got), clip(got), len(want), clip(want))
	}
}

func (t *trial) fate(h transport.Host, s script) transport.Fate {
	t.Helper()
	fate, err := h.Inspect(t.ctx, s.Script)
	t.must(err)
	return fate
}

// terminals lists the values of Script.Terminal that the subject takes.
func (t *trial) terminals() []bool {
	if t.terminal {
		return []bool{false, true}
	}
	return []bool{false}
}

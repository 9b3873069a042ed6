//go:build linux

package winrm_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tfprov/fixtures/winhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/winrm"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// play is a tiny language of commands.
func play(ctx context.Context, c *winhost.Command) int {
	verb, rest, _ := strings.Cut(c.Line, " ")
	number, _ := strconv.ParseInt(rest, 10, 64)
	switch verb {
	case "echo":
		fmt.Fprint(c.Stdout, rest)
		fmt.Fprint(c.Stderr, "note")
	case "exit":
		return int(number)
	case "flood":
		fmt.Fprint(c.Stdout, strings.Repeat("x", int(number)))
	case "hash":
		hash := sha256.New()
		_, _ = io.Copy(hash, c.Stdin)
		fmt.Fprintf(c.Stdout, "%x", hash.Sum(nil))
	case "quiet":
		// It speaks only after that many Receives have been made.
		for ctx.Err() == nil && c.Host.Counters().Requests[winhost.Receive] <= int(number) {
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Fprint(c.Stdout, "at last")
	case "hang":
		<-ctx.Done()
	}
	return 0
}

// rig is a host and a way to log in to it.
type rig struct {
	*testing.T
	host *winhost.Host
	conn *plan.Connection
}

func newRig(t *testing.T, options winhost.Options, ntlm bool) *rig {
	options.Handler = play
	host := winhost.Start(t, options)
	r := &rig{t, host, host.WinRM()}
	r.conn.NTLM = ntlm
	return r
}

// eachAuth runs a test with Basic and with NTLM.
func eachAuth(t *testing.T, test func(r *rig)) {
	t.Parallel()
	// These mostly wait, so they need not each take one of -parallel's places.
	var group sync.WaitGroup
	for name, ntlm := range map[string]bool{"Basic": false, "NTLM": true} {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(newRig(t, winhost.Options{}, ntlm)) }) })
	}
	group.Wait()
}

func (r *rig) dial() (transport.Link, error) {
	link, err := winrm.Dial(r.Context(), r.conn, r.host.Dial, nil)
	if err == nil {
		r.Cleanup(link.Close)
	}
	return link, err
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) login() transport.Link {
	r.Helper()
	link, err := r.dial()
	r.must(err)
	return link
}

func (r *rig) open(link transport.Link) transport.Channel {
	r.Helper()
	channel, err := link.Open(r.Context(), false)
	r.must(err)
	return channel
}

func (r *rig) start(link transport.Link, command string) transport.Channel {
	r.Helper()
	channel := r.open(link)
	r.must(channel.Start(r.Context(), command))
	return channel
}

// finish expects a command to succeed, and returns its standard output.
func (r *rig) finish(channel transport.Channel) string {
	r.Helper()
	defer channel.Close()
	var stdout strings.Builder
	if outcome := channel.Wait(r.Context(), &stdout, io.Discard); outcome != (transport.Exited{}) {
		r.Errorf("got %#v, want success", outcome)
	}
	return stdout.String()
}

func (r *rig) wantError(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "localhost") {
		r.Errorf("got the error %v, want one with %q", err, text)
	}
}

func (r *rig) wantLost(outcome transport.Outcome, started bool, text string) {
	r.Helper()
	lost, ok := outcome.(transport.Lost)
	if !ok || lost.Started != started {
		r.Fatalf("got %#v, want Lost with Started = %t", outcome, started)
	}
	r.wantError(lost.Err, text)
}

func (r *rig) requests(action winhost.Action) int { return r.host.Counters().Requests[action] }

func (r *rig) until(what string, holds func(winhost.Counters) bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(r.host.Counters()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting until %s: %+v", what, r.host.Counters())
		}
	}
}

// waitBeside returns the outcome of a Wait whose first Receive has reached the host.
func (r *rig) waitBeside(ctx context.Context, channel transport.Channel) <-chan transport.Outcome {
	before := r.requests(winhost.Receive)
	outcome := make(chan transport.Outcome, 1)
	go func() { outcome <- channel.Wait(ctx, io.Discard, io.Discard) }()
	r.until("a Receive is pending", func(c winhost.Counters) bool { return c.Requests[winhost.Receive] > before })
	return outcome
}

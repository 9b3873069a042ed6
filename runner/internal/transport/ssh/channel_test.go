//go:build linux

package ssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/crypto/ssh"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/fixtures/sshhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func TestCommands(t *testing.T) {
	onEachServer(t, func(t *testing.T, h machine.Host) {
		l := mustDial(t, dialer(t), connection(h))
		var stdout, stderr strings.Builder
		want[transport.Outcome](t, start(t, l, false, "echo out; echo err >&2; exit 7").Wait(t.Context(), &stdout, &stderr), transport.Exited{Code: 7})
		want(t, stdout.String()+"|"+stderr.String(), "out\n|err\n")
		want[transport.Outcome](t, start(t, l, false, "kill -KILL $$").Wait(t.Context(), nil, nil), transport.Exited{Code: 137, Signal: "KILL"})
		want(t, run(t, l, "test -t 0 || echo none"), "none")
		want(t, finish(t, start(t, l, true, `echo $TERM $(stty size) $(stty -a | tr ' ' '\n' | grep -x -e -echo -e echo)`)), "xterm 50 200 -echo")
	})
}

func TestInput(t *testing.T) {
	onEachServer(t, func(t *testing.T, h machine.Host) {
		data := make([]byte, 5<<20)
		_, _ = rand.Read(data)
		ch := start(t, mustDial(t, dialer(t), connection(h)), false, "cat")
		sent := make(chan error)
		go func() {
			sent <- errors.Join(ch.Send(t.Context(), bytes.NewReader(data[:10]), false), ch.Send(t.Context(), bytes.NewReader(data[10:]), true))
		}()
		var back bytes.Buffer
		want[transport.Outcome](t, ch.Wait(t.Context(), &back, nil), transport.Exited{})
		must(t, <-sent)
		want(t, bytes.Equal(back.Bytes(), data), true)
	})
}

func TestUnusedChannelOutlastsOtherCommands(t *testing.T) {
	onEachServer(t, func(t *testing.T, h machine.Host) {
		const rounds = 30
		c, _ := relayed(t, h, 2*time.Millisecond)
		l := mustDial(t, dialer(t), c)
		for i := range rounds {
			spare, err := l.Open(t.Context(), true)
			must(t, err)
			// The other command is given up just before it exits.
			other := start(t, l, false, "echo almost; sleep 0.00"+fmt.Sprint(i%10))
			other.Wait(t.Context(), writerFunc(func(p []byte) (int, error) { other.Close(); return len(p), nil }), nil)
			must(t, spare.Start(t.Context(), "echo >>runs; test -t 0"))
			finish(t, spare)
		}
		want(t, run(t, l, "wc -l <runs"), fmt.Sprint(rounds))
	})
}

func TestCommandNeverRunsTwiceOnDropbear(t *testing.T) {
	t.Parallel()
	h, d := realhost.New(t, realhost.Options{Dropbear: true}), dialer(t)
	c, _ := relayed(t, h, 10*time.Millisecond)
	for i := range 8 {
		l := mustDial(t, d, c)
		// This exits at about the time when the next session awaits its command.
		other := start(t, l, false, "sleep 0.01")
		<-other.(*channel).replied
		name := fmt.Sprint("runs", i)
		o := start(t, l, false, "echo >>"+name).Wait(t.Context(), nil, nil)
		runs := run(t, mustDial(t, d, c), "sleep 0.1; cat "+name+" 2>/dev/null | wc -l")
		_, lost := o.(transport.Lost)
		_, exited := o.(transport.Exited)
		if runs != "0" && runs != "1" || !lost && exited != (runs == "1") {
			t.Errorf("the command ran %s times and ended with %T%+v", runs, o, o)
		}
	}
}

func TestCallersErrors(t *testing.T) {
	t.Parallel()
	l := mustDial(t, dialer(t), connection(sshhost.New(t, sshhost.Options{})))
	broken := errors.New("broken")
	want(t, start(t, l, false, "cat").Send(t.Context(), iotest.ErrReader(broken), true), broken)
	o := start(t, l, false, "echo a; cat").Wait(t.Context(), writerFunc(func([]byte) (int, error) { return 0, broken }), nil)
	if lost, ok := o.(transport.Lost); !ok || !errors.Is(lost.Err, broken) {
		t.Errorf("got %+v, want Lost with the writer's error", o)
	}
	want(t, run(t, l, "echo fine"), "fine")
}

func TestCallsEndWithTheirCause(t *testing.T) {
	t.Parallel()
	h := sshhost.New(t, sshhost.Options{})
	for name, cause := range map[string]error{"context": context.Canceled, "channel": errChannelClosed, "link": errLinkClosed} {
		t.Run(name, func(t *testing.T) {
			l := mustDial(t, dialer(t), connection(h))
			ch := start(t, l, false, "echo ready; sleep 600")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stuck, _ := io.Pipe()
			defer stuck.Close()
			sent, ready := make(chan error), make(chan struct{})
			go func() { sent <- ch.Send(ctx, stuck, true) }()
			go func() {
				<-ready
				map[string]func(){"context": cancel, "channel": ch.Close, "link": l.Close}[name]()
			}()
			o := ch.Wait(ctx, writerFunc(func(p []byte) (int, error) { close(ready); return len(p), nil }), nil)
			if lost, ok := o.(transport.Lost); !ok || !errors.Is(lost.Err, cause) {
				t.Errorf("Wait gave %+v", o)
			}
			want(t, <-sent, cause)
		})
	}
}

func TestRefusedTerminalIsNoError(t *testing.T) {
	t.Parallel()
	h := realhost.New(t, realhost.Options{Config: []string{"PermitTTY no"}})
	want(t, finish(t, start(t, mustDial(t, dialer(t), connection(h)), true, "test -t 0 || echo none")), "none")
}

func TestOneSessionAtATime(t *testing.T) {
	t.Parallel()
	c, r := relayed(t, realhost.New(t, realhost.Options{Config: []string{"MaxSessions 1"}}), 0)
	l := mustDial(t, dialer(t), c)
	for range 30 {
		want(t, run(t, l, "echo next"), "next")
	}
	held, err := l.Open(t.Context(), false)
	must(t, err)
	if _, err := l.Open(t.Context(), false); !errors.Is(err, transport.ErrNoChannel) {
		t.Fatalf("got %v, want ErrNoChannel", err)
	}
	held.Close()
	want(t, run(t, l, "echo freed"), "freed")

	// An Open that is given up must not keep the only session.
	r.Inject(relay.Freeze)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = l.Open(ctx, false)
	want(t, err, context.DeadlineExceeded)
	r.Thaw()
	eventually(t, "the abandoned session is closed", func() bool {
		_, err := l.Open(t.Context(), false)
		return err == nil
	})
}

// sshd counts a session until its command has exited and its output has ended.
func TestOpenWaitsForASessionThatIsEnding(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{Config: []string{"MaxSessions 1"}})
	for name, begin := range map[string]func(*testing.T, transport.Link){
		"given up": func(t *testing.T, l transport.Link) {
			ch := start(t, l, false, "cat; sleep 0.3")
			<-ch.(*channel).replied
			ch.Close()
		},
		"exited": func(t *testing.T, l transport.Link) {
			ch := start(t, l, false, "sleep 0.3 &").(*channel)
			<-ch.replied
			<-ch.session.exited
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := mustDial(t, dialer(t), connection(host))
			l.(*link).grace = time.Minute
			begin(t, l)
			want(t, run(t, l, "echo next"), "next")
		})
	}

	t.Run("running on", func(t *testing.T) {
		l := mustDial(t, dialer(t), connection(host))
		ch := start(t, l, false, "sleep 600")
		<-ch.(*channel).replied
		ch.Close()
		if _, err := l.Open(t.Context(), false); !errors.Is(err, transport.ErrNoChannel) {
			t.Errorf("got %v, want ErrNoChannel", err)
		}
	})
}

func TestStartAwaitsNoReply(t *testing.T) {
	t.Parallel()
	c, r := relayed(t, sshhost.New(t, sshhost.Options{}), 0)
	ch, err := mustDial(t, dialer(t), c).Open(t.Context(), true)
	must(t, err)
	r.Inject(relay.Freeze)
	must(t, ch.Start(t.Context(), "true"))
	r.Inject(relay.Cut)
	if lost, ok := ch.Wait(t.Context(), nil, nil).(transport.Lost); !ok || lost.Started {
		t.Errorf("got %+v, want Lost with no confirmed start", lost)
	}
}

func TestOddServers(t *testing.T) {
	t.Parallel()
	status := ssh.Marshal(struct{ Code uint32 }{0})
	for name, test := range map[string]struct {
		exec func(net.Conn, ssh.Channel, *ssh.Request)
		want transport.Outcome
	}{
		"refused exec": {func(_ net.Conn, _ ssh.Channel, r *ssh.Request) { _ = r.Reply(false, nil) }, transport.NeverStarted{Err: errRefused}},
		"no status": {func(_ net.Conn, ch ssh.Channel, r *ssh.Request) {
			_, _ = r.Reply(true, nil), ch.Close()
		}, transport.Lost{Err: errNoStatus, Started: true}},
		"negative status": {func(_ net.Conn, ch ssh.Channel, r *ssh.Request) {
			_ = r.Reply(true, nil)
			_, _ = ch.SendRequest("exit-status", false, []byte{0xff, 0xff, 0xff, 0xfe})
			_ = ch.Close()
		}, transport.Exited{Code: -2}},
		"drop before the output ends": {func(conn net.Conn, ch ssh.Channel, r *ssh.Request) {
			_ = r.Reply(true, nil)
			_, _ = ch.SendRequest("exit-status", false, status)
			_ = conn.(*net.TCPConn).CloseWrite()
		}, transport.Lost{Err: errors.New("connection closed by the other side"), Started: true}},
	} {
		t.Run(name, func(t *testing.T) {
			c := oddServer(t, &ssh.ServerConfig{NoClientAuth: true}, test.exec)
			got := start(t, mustDial(t, dialer(t), c), false, "anything").Wait(t.Context(), nil, nil)
			want(t, fmt.Sprintf("%T%+v", got, got), fmt.Sprintf("%T%+v", test.want, test.want))
		})
	}
}

// listen serves each connection to a loopback port, and closes it afterwards.
func listen(t *testing.T, serve func(net.Conn)) *plan.Connection {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return &plan.Connection{Endpoint: plan.Endpoint{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, User: "ops"}}
}

// oddServer does what no real server can be made to. Without exec, it never
// answers a request for a session.
func oddServer(t *testing.T, config *ssh.ServerConfig, exec func(net.Conn, ssh.Channel, *ssh.Request)) *plan.Connection {
	config.AddHostKey(newKey(t, "ed25519").Signer)
	return listen(t, func(conn net.Conn) {
		_, offers, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range offers {
			if exec == nil {
				continue
			}
			if ch, requests, err := offer.Accept(); err == nil {
				for request := range requests {
					exec(conn, ch, request)
				}
			}
		}
	})
}

func BenchmarkLogin(b *testing.B) {
	c, d := connection(realhost.New(b, realhost.Options{})), dialer(b)
	for b.Loop() {
		wantLogin(b, d, c)
	}
}

func BenchmarkUpload(b *testing.B) {
	const size = 256 << 20
	l := mustDial(b, dialer(b), connection(realhost.New(b, realhost.Options{})))
	b.SetBytes(size)
	for b.Loop() {
		ch := start(b, l, false, "cat >/dev/null")
		must(b, ch.Send(b.Context(), io.LimitReader(zeros{}, size), true))
		finish(b, ch)
	}
}

func BenchmarkDownload(b *testing.B) {
	const size = 256 << 20
	l := mustDial(b, dialer(b), connection(realhost.New(b, realhost.Options{})))
	b.SetBytes(size)
	for b.Loop() {
		want[transport.Outcome](b, start(b, l, false, "dd if=/dev/zero bs=1M count=256").Wait(b.Context(), io.Discard, nil), transport.Exited{})
	}
}

//go:build linux

package unix_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/fixtures/tier"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/ssh"
	"tfprov/runner/internal/transport/unix"
)

// site is a real host, and a login to it.
type site struct {
	*testing.T
	machine *realhost.Host
	relay   *relay.Relay
	conn    *plan.Connection
	dialer  *ssh.Dialer
	host    transport.Host
	// commands counts the commands that logins have started, each of which is a round trip.
	commands atomic.Int64
}

func newSite(t *testing.T, options realhost.Options) *site {
	return newSiteBehind(t, options, relay.Options{})
}

func newSiteBehind(t *testing.T, options realhost.Options, link relay.Options) *site {
	s := &site{T: t, machine: realhost.New(t, options), dialer: ssh.NewDialer(nil)}
	t.Cleanup(s.dialer.Close)
	s.relay = relay.New(t, s.machine.Addr(), link)
	s.conn = &plan.Connection{
		Protocol: plan.SSH, Platform: plan.Unix, Agent: plan.AgentOff, Timeout: time.Minute, KeepaliveTimeout: time.Minute,
		Endpoint:     plan.Endpoint{Host: s.relay.IP(), Port: s.relay.Port(), User: s.machine.User(), PrivateKey: s.machine.PrivateKey()},
		SudoPassword: options.Password,
	}
	s.host = s.login(transport.Login{Run: "first"})
	return s
}

// eachShell runs a test as the user "ops", on a host with each kind of /bin/sh.
func eachShell(t *testing.T, test func(*site)) {
	t.Parallel()
	for _, shell := range []string{"dash", "bash", "mksh", "ksh93", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, withShell(t, shell)))
		})
	}
}

func withShell(t *testing.T, shell string) realhost.Options {
	if shell == "busybox" {
		return realhost.Options{User: "ops", Dropbear: true, BusyBox: true}
	}
	return realhost.Options{User: "ops", Setup: "ln -sf " + tier.Program(t, "shells", shell) + " /bin/sh"}
}

type countingLink struct {
	transport.Link
	commands *atomic.Int64
}

type countingChannel struct {
	transport.Channel
	commands *atomic.Int64
}

func (l countingLink) Open(ctx context.Context, terminal bool) (transport.Channel, error) {
	channel, err := l.Link.Open(ctx, terminal)
	if err != nil {
		return nil, err
	}
	return countingChannel{channel, l.commands}, nil
}

func (c countingChannel) Start(ctx context.Context, command string) error {
	c.commands.Add(1)
	return c.Channel.Start(ctx, command)
}

func (s *site) login(login transport.Login) transport.Host {
	s.Helper()
	dial := func(ctx context.Context) (transport.Link, error) {
		link, err := s.dialer.Dial(ctx, s.conn, nil)
		return countingLink{link, &s.commands}, err
	}
	host, err := unix.Connect(s.Context(), dial, s.conn, login)
	s.must(err)
	s.Cleanup(func() { _ = host.Close(s.Context()) })
	return host
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// exec runs a script as root, in the login's home.
func (s *site) exec(script string) string {
	s.Helper()
	out, err := s.machine.Exec("set -e\n" + script)
	s.must(err)
	return strings.TrimSpace(out)
}

func (s *site) wantExec(script, want string) {
	s.Helper()
	if got := s.exec(script); got != want {
		s.Errorf("%s\ngave %q, want %q", script, got, want)
	}
}

// await waits until a command succeeds on the host.
func (s *site) await(command string) {
	s.Helper()
	s.exec("n=0; until " + command + "; do n=$((n + 1)); [ $n -lt 600 ]; sleep 0.05; done")
}

// source makes a local folder, and returns it with a final slash. A name that
// ends in a slash is a directory, and contents of "-> TARGET" make a link.
func (s *site) source(tree map[string]string) string {
	s.Helper()
	root := s.TempDir() + "/"
	for name, content := range tree {
		s.must(os.MkdirAll(filepath.Dir(root+name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			s.must(os.Symlink(target, root+name))
		} else if !strings.HasSuffix(name, "/") {
			s.must(os.WriteFile(root+name, []byte(content), 0o644))
		}
	}
	return root
}

func newTransfer(file plan.File) *transport.Transfer {
	return &transport.Transfer{File: &file, Warn: func(string) {}, Output: io.Discard}
}

var signs = map[transport.ChangeKind]string{transport.Created: "+", transport.Replaced: "~", transport.Adjusted: "=", transport.Removed: "-"}

// summary shows changes in order of their signs, as in "+dir/ -old ~file".
func summary(changes []transport.Change) string {
	var words []string
	for _, change := range changes {
		word := signs[change.Kind] + change.Path
		if change.Dir {
			word += "/"
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// upload wants an upload to make these changes, and a second one to make none, in one round trip.
func (s *site) upload(file plan.File, want string) {
	s.Helper()
	first := newTransfer(file)
	s.must(s.host.Upload(s.Context(), first))
	if got := summary(first.Changes); got != want {
		s.Errorf("the changes are %q, want %q", got, want)
	}
	s.wantUnchanged(file)
}

func (s *site) wantUnchanged(file plan.File) {
	s.Helper()
	again := newTransfer(file)
	again.BeforeChange = func() { s.Error("an upload with nothing to do announced a change") }
	before := s.commands.Load()
	s.must(s.host.Upload(s.Context(), again))
	if trips := s.commands.Load() - before; trips != 1 || len(again.Changes) > 0 {
		s.Errorf("an upload with nothing to do took %d round trips, and changed %q", trips, summary(again.Changes))
	}
}

// refused wants an upload to fail for good with some text, and to have changed nothing.
func (s *site) refused(file plan.File, want string) {
	s.Helper()
	transfer := newTransfer(file)
	err := s.host.Upload(s.Context(), transfer)
	if !transport.IsFinal(err) || !strings.Contains(err.Error(), want) || len(transfer.Changes) > 0 {
		s.Errorf("the upload to %s gave %v and the changes %q, want a final error with %q", file.Destination, err, summary(transfer.Changes), want)
	}
}

//go:build linux

package unix_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// validate uploads a file, and returns what its validate_command printed and its status.
func (s *site) validate(file plan.File) (output string, status int) {
	s.Helper()
	var printed strings.Builder
	transfer := newTransfer(file)
	transfer.Output = &printed
	err := s.host.Upload(s.Context(), transfer)
	var rejected *transport.RejectedError
	if !errors.As(err, &rejected) {
		s.must(err)
		return printed.String(), 0
	}
	if !transport.IsFinal(err) || len(transfer.Changes) > 0 {
		s.Errorf("a rejection gave %#v, and the changes %q", err, summary(transfer.Changes))
	}
	return printed.String(), rejected.Exit.Code
}

func TestValidate(t *testing.T) {
	eachShell(t, func(s *site) {
		const name = "it's $(a) b.conf"
		s.exec("mkdir d; cd d; echo old >" + machine.Quote(name) + "; echo old >linked; ln linked twin; chown ops:daemon *; chmod 640 *")
		for _, name := range []string{name, "linked"} {
			file := plan.File{Content: "new\n", Destination: "d/" + name, Sudo: true, ValidateCommand: `f=%s; cat; pwd; echo "${f%/.tfprov_*}" "${f#*/.tfprov_*.*.}"
				stat -c '%a %U %G' %s >&2; sh -c 'cat %s'; grep -l 'only[-]in-the-command' /proc/[0-9]*/cmdline 2>/dev/null; : only-in-the-command
				sleep 600 &`}
			want := "/home/ops\n/home/ops/d " + name + "\n640 ops daemon\nnew\n"
			if output, status := s.validate(file); output != want || status != 0 {
				s.Errorf("status %d and output %q, want %q", status, output, want)
			}
			file.ValidateCommand, file.Mode = "false %s", new(fs.FileMode(0o600))
			s.upload(file, "=.")
		}
		for command, want := range map[string]int{"exit 1": 1, "exit 75": 75, "exit 200": 200, "no-such-program 2>&-": 127} {
			for _, destination := range []string{"d/twin", "d/new/deeper/file"} {
				file := plan.File{Content: "bad", Destination: destination, Sudo: true, ValidateCommand: ": %s; echo no; " + command}
				if output, status := s.validate(file); !strings.HasPrefix(output, "no\n") || status != want {
					s.Errorf("%s: status %d and output %q", command, status, output)
				}
			}
		}
		s.wantExec("ls -A d; cat d/*", name+"\nlinked\ntwin\nnew\nnew\nnew")
		s.upload(plan.File{Content: strings.Repeat("x", 1<<16), Destination: "new/" + strings.Repeat("é", 125), ValidateCommand: "test -s %s"}, "+.")
	})
}

const hangs = `: %s; (trap '' TERM; while :; do sleep 0.1; done) & echo $! >/tmp/child; echo started; wait`

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

// abandon ends an upload by stop, while its validate_command hangs.
func (s *site) abandon(ctx context.Context, stop func()) {
	s.Helper()
	s.exec("echo old >/srv/f")
	transfer := newTransfer(plan.File{Content: "new", Destination: "/srv/f", Sudo: true, ValidateCommand: hangs})
	transfer.Output = onWrite(stop)
	if err := s.host.Upload(ctx, transfer); err == nil || len(transfer.Changes) > 0 {
		s.Errorf("the upload gave %v, and the changes %q", err, summary(transfer.Changes))
	}
	s.await(`[ "$(ls -A /srv)" = f ] && ! grep -qs '^State:.[RS]' /proc/"$(cat /tmp/child)"/status`)
	s.wantExec("cat /srv/f", "old")
}

func TestHangingValidatorIsEnded(t *testing.T) {
	eachShell(t, func(s *site) {
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		s.abandon(ctx, cancel)
		s.abandon(s.Context(), func() { s.relay.Inject(relay.Cut) })
	})
}

func TestValidatorUnderRequireTTY(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{User: "ops", Sudo: machine.SudoRequireTTY})
	file := plan.File{Content: strings.Repeat("x", 1<<16), Destination: "/srv/f", Sudo: true, ValidateCommand: "wc -c <%s; echo ~; sleep 600 &"}
	if output, status := s.validate(file); output != "65536\n/root\n" || status != 0 {
		t.Errorf("status %d and output %q", status, output)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.abandon(ctx, cancel)
}

func TestFileDoesNotLandBehindAFrozenLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	transfer := newTransfer(plan.File{Content: "new", Destination: "/srv/f", ValidateCommand: ": %s; echo started; until [ -e /tmp/go ]; do sleep 0.02; done"})
	transfer.Output = onWrite(func() {
		s.relay.Inject(relay.Freeze)
		cancel()
	})
	if err := s.host.Upload(ctx, transfer); err == nil {
		t.Fatal("the upload succeeded")
	}
	s.exec("touch /tmp/go")
	s.await("[ -e /srv/f ] || [ -e /srv/.tfprov_*/f ]")
	s.relay.Thaw()
	s.await("[ ! -e /srv/.tfprov_* ]")
	s.wantExec("ls -A /srv", "")
}

func TestNextUploadRemovesAFileThatWasBeingValidated(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{})
	// The copy is what a crash at this point would have left.
	s.upload(plan.File{Content: "1", Destination: "/srv/f", ValidateCommand: ": %s; mkdir saved; cp -a /srv/.tfprov_* saved"}, "+.")
	s.wantExec("cp -a saved/.tfprov_* /srv; ls -A /srv | wc -l", "3")
	s.upload(plan.File{Content: "2", Destination: "/srv/f"}, "~.")
	s.wantExec("ls -A /srv", "f")
}

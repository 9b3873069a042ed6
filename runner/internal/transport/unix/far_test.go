//go:build linux

package unix_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// These tests take turns, since only as many uploads compress at once as there are cores.

const farSize = 3 << 20

func newFarSite(t *testing.T, options realhost.Options) *site {
	return newSiteBehind(t, options, relay.Options{Delay: 16 * time.Millisecond})
}

func logOf(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "request %d was answered in good time, and with the right page\n", i)
	}
	return text.String()[:size]
}

// wantFile compares a file in the login's home, without printing it.
func (s *site) wantFile(name, want string) {
	s.Helper()
	got, err := s.machine.ReadFile(name)
	s.must(err)
	if got != want {
		s.Errorf("%s has %d bytes that are not the %d wanted", name, len(got), len(want))
	}
}

// sendTree uploads files of every way to travel, and returns the bytes that this took.
func (s *site) sendTree(file plan.File) int64 {
	s.Helper()
	tree := map[string]string{"a": logOf(100 << 10), "b": "small", "c/d": logOf(farSize), "e": logOf(9 << 10), "f": "last"}
	file.Source, file.Destination = s.source(tree), "out"
	transfer := newTransfer(file)
	var sent, total int64
	transfer.Progress = func(bytes, of int64) { sent, total = bytes, of }
	before := s.relay.Bytes(relay.Up)
	s.must(s.host.Upload(s.Context(), transfer))
	if got, want := summary(transfer.Changes), "+./ +a +b +c/ +c/d +e +f"; got != want {
		s.Errorf("the changes are %q, want %q", got, want)
	}
	var size int64
	for name, content := range tree {
		s.wantFile("out/"+name, content)
		size += int64(len(content))
	}
	if sent != size || total != size {
		s.Errorf("the progress ended at %d of %d, want %d", sent, total, size)
	}
	s.wantExec("find . -name '.tfprov_*'", "")
	return s.relay.Bytes(relay.Up) - before
}

func (s *site) wantCompressed(file plan.File) {
	s.Helper()
	if took := s.sendTree(file); took > farSize/4 {
		s.Errorf("%d bytes of text took %d on the link", farSize, took)
	}
}

func TestFarTextIsCompressedInEachShell(t *testing.T) {
	for _, shell := range []string{"dash", "bash", "mksh", "ksh93", "zsh", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			newFarSite(t, withShell(t, shell)).wantCompressed(plan.File{})
		})
	}
}

func TestFarTextIsCompressedUnderSudo(t *testing.T) {
	for _, sudo := range []machine.Sudo{machine.SudoNoPassword, machine.SudoPassword, machine.SudoRequireTTY} {
		t.Run(sudo.String(), func(t *testing.T) {
			s := newFarSite(t, realhost.Options{User: "ops", Password: "secret", Sudo: sudo})
			s.wantCompressed(plan.File{Sudo: true})
			s.wantExec("stat -c %U out/c/d", "root")
		})
	}
}

// withGzip gives a host a script in place of gzip, which it can still call as real-gzip.
func withGzip(script string) realhost.Options {
	return realhost.Options{
		Files: map[string]string{"/root/gzip": "#!/bin/sh\n" + script + "\n"},
		Setup: "mv /usr/bin/gzip /usr/bin/real-gzip; install gzip /usr/bin/gzip",
	}
}

func TestFarTextArrivesWithoutAWorkingGzip(t *testing.T) {
	for name, options := range map[string]realhost.Options{
		"none":        {Setup: "rm /usr/bin/gzip"},
		"fails":       withGzip("exit 1"),
		"stops short": withGzip("real-gzip -dc | head -c 200000"),
		"garbles":     withGzip("real-gzip -dc | tr a b; exit 1"),
	} {
		t.Run(name, func(t *testing.T) {
			if took := newFarSite(t, options).sendTree(plan.File{}); took < farSize {
				t.Errorf("%d bytes of text took only %d on the link", farSize, took)
			}
		})
	}
}

func TestFarRandomBytesGoAsTheyAre(t *testing.T) {
	s := newFarSite(t, withGzip(`echo ran >>/root/gzip.log; exec real-gzip "$@"`))
	noise := make([]byte, farSize)
	rand.Read(noise)
	source := s.source(map[string]string{"noise": string(noise), "text": logOf(farSize)})
	s.upload(plan.File{Source: source + "noise", Destination: "noise"}, "+.")
	s.wantFile("noise", string(noise))
	s.wantExec("cat gzip.log 2>/dev/null || true", "")
	s.upload(plan.File{Source: source + "text", Destination: "text", ValidateCommand: "grep -q request %s"}, "+.")
	s.wantExec("cat gzip.log", "ran")
}

func TestACutLeavesNoPartOfACompressedFile(t *testing.T) {
	s := newFarSite(t, realhost.Options{Setup: "echo old >log"})
	text := logOf(farSize)
	file := plan.File{Source: s.source(map[string]string{"log": text}) + "log", Destination: "log"}
	s.relay.InjectAfter(80<<10, relay.Up, relay.Cut)
	if err := s.host.Upload(s.Context(), newTransfer(file)); err == nil || transport.IsFinal(err) {
		t.Fatalf("got %v, want an error that allows another try", err)
	}
	s.await(`[ -z "$(find . -name '.tfprov_*')" ]`)
	s.wantFile("log", "old\n")
	s.host = s.login(transport.Login{Run: "first"})
	s.upload(file, "~.")
	s.wantFile("log", text)
}

func TestACompressedSourceThatChangesIsRefused(t *testing.T) {
	s := newFarSite(t, realhost.Options{Setup: "echo old >log"})
	source := s.source(map[string]string{"log": logOf(farSize)}) + "log"
	transfer := newTransfer(plan.File{Source: source, Destination: "log"})
	transfer.Progress = func(int64, int64) {
		if err := os.Chtimes(source, time.Time{}, time.Unix(1, 0)); err != nil {
			t.Error(err)
		}
	}
	if err := s.host.Upload(s.Context(), transfer); !errors.Is(err, files.ErrChanged) || !transport.IsFinal(err) {
		t.Fatalf("got %v, want a final error that the source changed", err)
	}
	s.await(`[ -z "$(find . -name '.tfprov_*')" ]`)
	s.wantFile("log", "old\n")
}

func TestAFullDiskRefusesACompressedFile(t *testing.T) {
	for _, shell := range []string{"dash", "ksh93", "zsh", "busybox"} {
		t.Run(shell, func(t *testing.T) {
			s := newFarSite(t, withShell(t, shell))
			s.exec("mkdir small; mount -t tmpfs -o size=1m small small; echo old >small/log; chown ops small/log")
			source := s.source(map[string]string{"log": logOf(farSize)})
			s.refused(plan.File{Source: source + "log", Destination: "small/log"}, "No space left")
			s.wantExec("ls -A small; cat small/log", "log\nold")
		})
	}
}

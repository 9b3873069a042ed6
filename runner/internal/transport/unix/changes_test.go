//go:build linux

package unix_test

import (
	"io/fs"
	"strings"
	"testing"

	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func TestChanges(t *testing.T) {
	eachShell(t, func(s *site) {
		source := s.source(map[string]string{"a": "one", "empty": "", "new\nline": "x", "sub/b": "two", "sub/c": "six"})
		file := plan.File{Source: source, Destination: "/srv/deep/app", Sudo: true, Owner: "ops", Group: "daemon", Mode: new(fs.FileMode(0o2750))}
		s.upload(file, "+./ +a +empty +new\nline +sub/ +sub/b +sub/c")

		const times = "find /srv -exec stat -c '%n %i %z' {} +"
		before := s.exec(times)
		s.wantUnchanged(file)
		s.wantExec(times, before)

		s.exec("cd /srv/deep/app; printf owe >a; chmod 644 empty; chown root sub sub/b; chgrp root sub/c; chmod 2750 a sub/?")
		s.upload(file, "=empty =sub/b =sub/c ~a")
		s.wantExec("cd /srv/deep/app; stat -c '%a %U %G' a empty sub/? | uniq", "2750 ops daemon")

		file.Owner, file.Group = s.exec("id -u ops"), "1"
		s.wantUnchanged(file)
		file.Owner = "54321"
		s.upload(file, "=a =empty =new\nline =sub/b =sub/c")
	})
}

func TestOnlyFilesOfTheSameSizeAreHashed(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{User: "ops"})
	s.exec(`printf '#!/bin/sh\necho "$@" >>/tmp/hashed; exec /usr/bin/sha256sum "$@"\n' >/usr/local/bin/sha256sum; chmod 755 /usr/local/bin/sha256sum
		mkdir d; printf one >d/a; printf longer >d/b; printf six >d/c; printf ten >d/d; chmod 200 d/c; chown -R ops:ops d`)
	transfer := newTransfer(plan.File{Source: s.source(map[string]string{"a": "one", "b": "two", "c": "six", "d": "ten"}), Destination: "d"})
	s.must(s.host.Upload(t.Context(), transfer))
	s.wantExec("cat /tmp/hashed", "./d/a ./d/d")
	if got := summary(transfer.Changes); got != "~b ~c" {
		t.Errorf("the changes are %q", got)
	}
}

func TestKernelSettingIsCompared(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{User: "ops"})
	// No user can write this one.
	s.wantUnchanged(plan.File{Content: "Linux\n", Destination: "/proc/sys/kernel/ostype"})
}

func TestFailureThatChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{User: "ops", Setup: "echo old >/srv/f; mkdir /srv/d; printf same >/srv/d/a"})
	s.refused(plan.File{Content: "new", Destination: "/srv/f"}, "Permission denied")
	s.refused(plan.File{Content: "new", Destination: "/srv/g"}, "Permission denied")
	source := s.source(map[string]string{"a": "same", "b": "new"})
	s.refused(plan.File{Source: source, Destination: "/srv/d", Sudo: true, Owner: "absent", Mode: new(fs.FileMode(0o600))}, "absent")
	s.wantExec("stat -c '%n %a' /srv/d/*", "/srv/d/a 644")
}

func TestRecordIsStoredBeforeTheChange(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{})
	host := s.login(transport.Login{Run: "second", Record: "r.json"})
	transfer := newTransfer(plan.File{Content: strings.Repeat("x", 1<<20), Destination: "/srv/f"})
	transfer.BeforeChange = func() {
		s.wantExec("ls -A /srv", "")
		s.must(host.Store(t.Context(), []byte("owed")))
		s.relay.InjectAfter(500_000, relay.Up, relay.Cut)
	}
	if err := host.Upload(t.Context(), transfer); err == nil || summary(transfer.Changes) != "+." {
		t.Errorf("a lost upload gave %v, and the changes %q", err, summary(transfer.Changes))
	}
	s.wantExec("cat .tfprov/r.json", "owed")
}

func TestRecordThatCannotBeReplacedIsOutdated(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{})
	s.exec("mkdir .tfprov; mount -t tmpfs -o size=64k none .tfprov")
	// store logs in, checks what it finds, and stores data.
	store := func(record, outdated string, data []byte) {
		t.Helper()
		host := s.login(transport.Login{Run: "second", Record: "r.json"})
		if facts := host.Facts(); string(facts.Record) != record || string(facts.Outdated) != outdated {
			t.Errorf("the record is %q and the outdated one %q, want %q and %q", facts.Record, facts.Outdated, record, outdated)
		}
		s.must(host.Store(t.Context(), data))
		s.must(host.Close(t.Context()))
	}
	tooLarge := []byte(strings.Repeat("x", 100<<10))
	store("", "", []byte("1"))
	store("1", "", tooLarge)
	store("", "1", tooLarge)
	store("", "1", []byte("2"))
	s.wantExec("ls .tfprov", "r.json")

	// Now there is no room for the lock either.
	s.exec("cat /dev/zero >.tfprov/fill || true")
	store("2", "", []byte("3"))
	store("", "2", nil)
	s.wantExec("ls .tfprov", "fill")
}

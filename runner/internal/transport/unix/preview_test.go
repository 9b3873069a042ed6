//go:build linux

package unix_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func (s *site) readOnly() transport.Host {
	s.Helper()
	return s.login(transport.Login{Run: "reader", Record: "r.json", ReadOnly: true})
}

func TestCompareForetellsTheUpload(t *testing.T) {
	t.Parallel()
	s := newSite(t, realhost.Options{User: "ops", Sudo: machine.SudoPassword, Password: "open sesame"})
	// A write, or a change of mode or owner, moves a file's ctime.
	const state = "{ find /srv /home/ops -name '.tfprov-first-*' -prune -o -printf '%p %i %C@\n'; ls -A /tmp /var/tmp /dev/shm; } | od -c"
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		s.plant(randomTree(random, 40, linkTargets...))
		source := randomTree(random, 30, linkTargets...)
		source["file"] = "text"
		file := plan.File{Source: s.source(source), Destination: "/srv/app", KeepLinks: true, Sudo: seed%2 == 0, Purge: seed%3 > 0, Exclude: excluded[:seed%2]}
		if seed%4 == 0 {
			file.Group = "daemon"
		}
		if seed%5 < 2 {
			file.Mode = new(fs.FileMode(0o640))
		}
		before, reader := s.exec(state), s.readOnly()
		differences, err := reader.Compare(t.Context(), newTransfer(file))
		s.must(err)
		s.must(reader.Close(t.Context()))
		if s.exec(state) != before {
			t.Errorf("seed %d: the comparison changed the host", seed)
		}
		var foretold []transport.Change
		for _, d := range differences {
			foretold = append(foretold, d.Change)
		}
		transfer := newTransfer(file)
		s.must(s.host.Upload(t.Context(), transfer))
		if !slices.Equal(foretold, transfer.Changes) {
			t.Errorf("seed %d: foretold\n%q, but the upload made\n%q", seed, summary(foretold), summary(transfer.Changes))
		}
	}
}

func TestCompareDescribesOldFiles(t *testing.T) {
	eachShell(t, func(s *site) {
		s.exec(`cd /srv; echo old >edited; : >empty; echo old >private; chmod 600 private; printf new >same; echo old >unreadable; chmod 640 unreadable
			head -c 262145 /dev/zero >huge; for n in $(seq 10 26); do head -c 262144 /dev/zero >z$n; done`)
		tree := map[string]string{}
		for name := range strings.FieldsSeq(s.exec("ls /srv")) {
			tree[name] = "new"
		}
		file := plan.File{Source: s.source(tree), Destination: "/srv", Mode: new(fs.FileMode(0o644))}
		reader := s.readOnly()
		differences, err := reader.Compare(s.Context(), newTransfer(file))
		s.must(err)
		var got []string
		total := 0
		for _, d := range differences {
			total += len(d.Old)
			got = append(got, fmt.Sprintf("%s %d %t %t %.3s %s", d.Path, d.OldSize, d.Private, d.Old != nil, d.Old, d.Attributes))
		}
		want := []string{
			"edited 4 false true old ", "empty 0 false true  ", "huge 262145 false false  ", "private 4 true false  mode 0600 -> 0644",
			"unreadable 4 false false  mode 0640 -> 0644",
		}
		if !slices.Equal(got[:5], want) || total != 4+15*transport.MaxShownFile {
			s.Errorf("got %d bytes and %q", total, got[:5])
		}

		file.Sensitive = true
		differences, err = reader.Compare(s.Context(), newTransfer(file))
		s.must(err)
		if slices.ContainsFunc(differences, func(d transport.Difference) bool { return d.Old != nil }) {
			s.Error("the old contents of a sensitive file were fetched")
		}

		s.wantExec("ls -A /tmp /home/ops | grep -c tfprov-reader", "1")
		s.relay.Inject(relay.Cut)
		s.await("[ ! -e /tmp/.tfprov-reader-* ]")
	})
}

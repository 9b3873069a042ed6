package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// uploadChangingSource changes a source at the first sign of progress, when
// the large file "a" is being read, and "z" has been listed but not read.
func uploadChangingSource(t *trial) {
	const small, medium, large = 100, 100 << 10, 9 << 20
	h := t.login()
	for _, c := range []struct {
		name          string
		before, after int
		inPlace       bool
	}{
		{name: "z", before: small, after: 2 << 20},
		{name: "z", before: medium, after: 2 * medium},
		{name: "z", before: medium, after: small},
		{name: "a", before: large, after: large + 1},
		{name: "a", before: large, after: large, inPlace: true},
		{name: "a", before: large, after: large + 1, inPlace: true},
		{name: "a", before: large, after: small, inPlace: true},
	} {
		local, dir := t.TempDir(), word()
		before, after := strings.Repeat("1", c.before), strings.Repeat("2", c.after)
		sources := tree{"a": strings.Repeat("a", large)}
		sources[c.name] = before
		t.writeTree(local, sources)
		t.must(t.WriteFile(dir+"/"+c.name, "old"))
		source := filepath.Join(local, c.name)
		// A coarse clock could give both versions one time.
		t.must(os.Chtimes(source, time.Time{}, time.Now().Add(-time.Hour)))

		x := newTransfer(plan.File{Source: local + "/", Destination: t.path(dir)})
		change := sync.OnceValue(func() error { return rewrite(source, after, c.inPlace) })
		x.Progress = func(int64, int64) { _ = change() }
		err := h.Upload(t.ctx, x.Transfer)
		t.must(change())

		got := t.lines(dir + "/" + c.name)
		arrived := err == nil && (got == before || got == after)
		refused := transport.IsFinal(err) && strings.Contains(err.Error(), "changed while") && got == "old"
		if !arrived && !refused {
			t.Errorf("%+v: got the error %v and %d bytes, %q", c, err, len(got), clip(got))
		}
	}
}

// rewrite changes a file in place, or puts another in its place.
func rewrite(name, content string, inPlace bool) error {
	if inPlace {
		return os.WriteFile(name, []byte(content), 0o644)
	}
	if err := os.WriteFile(name+".new", []byte(content), 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// uploadSideBySide has three runs make one folder at once, and then replace its files.
func uploadSideBySide(t *trial) {
	var hosts []transport.Host
	for range 3 {
		hosts = append(hosts, t.loginAs(transport.Login{Run: word()}))
	}
	for round := range byte(2) {
		want, versions := tree{}, map[string]bool{}
		var uploads []func()
		for i, h := range hosts {
			local, own, shared := t.TempDir(), fmt.Sprint("sub/own", i), noise(3*round+byte(i), 100_000+i)
			t.writeTree(local, tree{own: "own", "sub/deep/same": "same", "sub/shared": shared})
			want[own], versions[shared] = "own", true
			uploads = append(uploads, func() {
				if err := h.Upload(t.ctx, newTransfer(plan.File{Source: local + "/", Destination: t.path("new/app")}).Transfer); err != nil {
					t.Errorf("upload %d: %v", i, err)
				}
			})
		}
		var running sync.WaitGroup
		for _, upload := range uploads {
			running.Go(upload)
		}
		running.Wait()

		shared := t.readTree(t.Local("new/app"))["sub/shared"]
		if !versions[shared] {
			t.Errorf("the shared file has %d bytes that no run sent", len(shared))
		}
		want["sub/deep/same"], want["sub/shared"] = "same", shared
		t.wantTree("side by side", t.Local("new/app"), want)
	}
}

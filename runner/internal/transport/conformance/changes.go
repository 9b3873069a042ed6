package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

var changeWords = map[transport.ChangeKind]string{
	transport.Created: "created", transport.Replaced: "replaced", transport.Adjusted: "adjusted", transport.Removed: "removed",
}

// wantChanges takes changes in any order, written as "created dir/" and "removed file".
func (t *trial) wantChanges(what string, changes []transport.Change, want ...string) {
	t.Helper()
	var got []string
	for _, change := range changes {
		text := changeWords[change.Kind] + " " + change.Path
		if change.Dir {
			text += "/"
		}
		got = append(got, text)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s: the changes are %q, want %q", what, got, want)
	}
}

// fillDir writes files under "dir" on the host.
func (t *trial) fillDir(files tree) {
	t.Helper()
	for name, content := range files {
		t.must(t.WriteFile("dir/"+name, content))
	}
}

// source returns a local directory that stands for its contents.
func (t *trial) source(files tree) string {
	local := t.TempDir()
	t.writeTree(local, files)
	return local + "/"
}

func uploadChanges(t *trial) {
	h := t.login()
	t.fillDir(tree{"same": "same", "edited": "old", "grown": "old"})
	file := plan.File{Source: t.source(tree{"same": "same", "edited": "new", "grown": "longer", "sub/new": "new"}), Destination: t.path("dir")}
	t.wantChanges("the first upload", t.upload(h, file).Changes, "replaced edited", "replaced grown", "created sub/", "created sub/new")
	t.wantChanges("the second upload", t.upload(h, file).Changes)
	t.wantChanges("content", t.upload(h, plan.File{Content: "new", Destination: t.path("x/y/file")}).Changes, "created .")
}

func beforeChange(t *trial) {
	h := t.recording(t.run)
	t.must(t.WriteFile("file", "old"))
	x := newTransfer(plan.File{Content: "new", Destination: t.path("file")})
	x.BeforeChange = func() {
		t.wantLines("file", "old")
		t.must(h.Store(t.ctx, []byte("owed")))
	}
	t.must(h.Upload(t.ctx, x.Transfer))
	// No later call has had the chance to store it.
	if got := t.stored(); got != "owed" {
		t.Errorf("beside the change the record is %q", got)
	}
	t.wantLines("file", "new")
	t.wantChanges("the first upload", x.Changes, "replaced .")

	x = newTransfer(*x.File)
	x.BeforeChange = func() { t.Error("BeforeChange was called with nothing to change") }
	t.must(h.Upload(t.ctx, x.Transfer))
	t.wantChanges("the second upload", x.Changes)
}

func purge(t *trial) {
	h := t.login()
	t.fillDir(tree{"kept": "kept", "stale": "", "sub/stale": "", "old/deep/stale": "", "mixed/a.log": "log", "mixed/stale": "", "cache/a": "cached"})
	t.must(t.WriteFile("outside/file", "outside"))
	t.must(os.Symlink("../outside", t.Local("dir")+"/link"))
	file := plan.File{
		Source:      t.source(tree{"kept": "kept", "sub/new": "new", "unsent.log": "", "cache/unsent": ""}),
		Destination: t.path("dir"), Purge: true, Exclude: []string{"**/*.log", "cache"},
	}
	t.wantChanges("the first upload", t.upload(h, file).Changes, "created sub/new",
		"removed stale", "removed sub/stale", "removed old/", "removed old/deep/", "removed old/deep/stale", "removed mixed/stale", "removed link")
	t.wantTree("after the purge", t.Local("."), tree{
		"dir/kept": "kept", "dir/sub/new": "new", "dir/mixed/a.log": "log", "dir/cache/a": "cached", "outside/file": "outside",
	})
	t.wantChanges("the second upload", t.upload(h, file).Changes)
}

func purgeAfterFailure(t *trial) {
	h := t.login()
	t.fillDir(tree{"stale": "stale"})
	x := newTransfer(plan.File{Source: t.source(tree{"sub/file": "new"}), Destination: t.path("dir"), Purge: true})
	// The obstacle comes too late for a survey to see it.
	x.BeforeChange = func() { t.must(t.WriteFile("dir/sub", "in the way")) }
	if err := h.Upload(t.ctx, x.Transfer); err == nil {
		t.Error("an upload succeeded though a file was in its way")
	}
	t.wantLines("dir/stale", "stale")
	if slices.ContainsFunc(x.Changes, func(c transport.Change) bool { return c.Kind == transport.Removed }) {
		t.Errorf("the changes are %+v", x.Changes)
	}
}

func purgeRefused(t *trial) {
	t.must(t.WriteFile("precious", "precious"))
	x := newTransfer(plan.File{Source: t.source(tree{"new": "new"}), Destination: t.path(t.Home), Purge: true})
	if err := t.login().Upload(t.ctx, x.Transfer); !transport.IsFinal(err) || !strings.Contains(err.Error(), "purge") {
		t.Errorf("purging the home directory gave %v, want a final error that names purge", err)
	}
	t.wantLines("precious", "precious")
	t.wantLines(t.Home+"/new", "")
	t.wantChanges("the refusal", x.Changes)
}

func (t *trial) validator(code int) string {
	if t.say.Validator != nil {
		return t.say.Validator(code)
	}
	return "cat %s; " + t.say.Exit(code)
}

func validateCommand(t *trial) {
	h := t.login()
	t.must(t.WriteFile("dir/file", "old"))
	upload := func(content string, code int) (*transfer, string, error) {
		x, out := newTransfer(plan.File{Content: content, Destination: t.path("dir/file"), ValidateCommand: t.validator(code)}), &text{}
		x.Output = out
		err := h.Upload(t.ctx, x.Transfer)
		return x, strings.TrimSpace(out.String()), err
	}

	x, out, err := upload("broken", 3)
	if rejected, ok := errors.AsType[*transport.RejectedError](err); !ok || !transport.IsFinal(err) || rejected.Exit.Code != 3 || out != "broken" {
		t.Errorf("a failing validator gave %v and printed %q", err, out)
	}
	t.wantTree("after the rejection", t.Local("dir"), tree{"file": "old"})
	t.wantChanges("the rejection", x.Changes)

	x, out, err = upload("sound", 0)
	if err != nil || out != "sound" {
		t.Errorf("a passing validator gave %v and printed %q", err, out)
	}
	t.wantTree("after the approval", t.Local("dir"), tree{"file": "sound"})
	t.wantChanges("the approval", x.Changes, "replaced .")

	_, out, err = upload("sound", 3)
	if err != nil || out != "" {
		t.Errorf("the same contents gave %v and printed %q", err, out)
	}
	t.must(h.Close(t.ctx))
	t.wantClean()
}

func validateInterrupted(t *trial) {
	h := t.login()
	t.must(t.WriteFile("dir/file", "old"))
	hang := t.say.Tick
	if t.say.TickingValidator != nil {
		hang = t.say.TickingValidator
	}
	x := newTransfer(plan.File{Content: "new", Destination: t.path("dir/file"), ValidateCommand: hang(t.path("ticks"))})
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- h.Upload(ctx, x.Transfer) }()
	t.eventually("the validator runs", func() bool { return t.lines("ticks") != "" || len(done) > 0 })
	cancel()
	if err := <-done; err == nil || t.lines("ticks") == "" {
		t.Errorf("got %v", err)
	}
	t.eventually("the validator has ended", func() bool {
		_ = os.Remove(t.Local("ticks"))
		time.Sleep(time.Second)
		return t.lines("ticks") == ""
	})
	drop(h)
	t.must(t.login().Close(t.ctx))
	t.wantClean()
	t.wantTree("after the interrupt", t.Local("dir"), tree{"file": "old"})
}

func compare(t *trial) {
	large := noise(1, transport.MaxShownFile+1)
	before := tree{"same": "same", "edited": "old", "empty": "", "private": "secret", "large": large, "stale": ""}
	t.fillDir(before)
	for name := range before {
		t.must(os.Chmod(t.Local("dir/"+name), 0o644))
	}
	t.must(os.Chmod(t.Local("dir/private"), 0o600))
	file := plan.File{
		Source:      t.source(tree{"same": "same", "edited": "new", "empty": "new", "private": "new", "large": "new", "sub/new": "new"}),
		Destination: t.path("dir"), Purge: true,
	}
	h := t.loginAs(transport.Login{Run: word(), Record: recordName, ReadOnly: true})
	predicted, old := t.differences(h, file)
	want := map[string]string{"edited": `3 "old"`, "empty": `0 ""`, "private": "6 private", "large": fmt.Sprint(len(large))}
	if !maps.Equal(old, want) {
		t.Errorf("the old files are %q, want %q", old, want)
	}
	_, old = t.differences(h, plan.File{Content: "new", Destination: t.path("dir/edited"), Sensitive: true})
	if old["."] != "3" {
		t.Errorf("under sensitive content the old file is %q", old)
	}
	t.differences(h, plan.File{Content: "new", Destination: t.path("dir/x/y/file"), ValidateCommand: t.validator(3)})
	t.must(h.Close(t.ctx))
	t.wantTree("after the comparisons", t.Local("dir"), before)
	t.wantClean()
	if _, err := os.Stat(t.Local(t.Home + "/.tfprov")); err == nil {
		t.Error("a comparison made ~/.tfprov")
	}

	changes := []string{"replaced edited", "replaced empty", "replaced private", "replaced large", "created sub/", "created sub/new", "removed stale"}
	t.wantChanges("the comparison", predicted, changes...)
	t.wantChanges("the upload", t.upload(t.login(), file).Changes, changes...)
}

// differences returns the changes of a comparison, and what it says of each replaced file.
func (t *trial) differences(h transport.Host, file plan.File) (changes []transport.Change, old map[string]string) {
	t.Helper()
	x := newTransfer(file)
	differences, err := h.Compare(t.ctx, x.Transfer)
	t.must(err)
	if x.Root == "" || len(x.Changes) > 0 {
		t.Errorf("a comparison left the root %q and the changes %+v", x.Root, x.Changes)
	}
	old = map[string]string{}
	for _, d := range differences {
		changes = append(changes, d.Change)
		if d.Kind != transport.Replaced {
			continue
		}
		old[d.Path] = fmt.Sprint(d.OldSize)
		if d.Private {
			old[d.Path] += " private"
		}
		if d.Old != nil {
			old[d.Path] += fmt.Sprintf(" %q", clip(string(d.Old)))
		}
	}
	return changes, old
}

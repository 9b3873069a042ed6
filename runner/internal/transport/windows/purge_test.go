//go:build linux

package windows_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"tfprov/fixtures/winhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func purging(source, destination string, exclude ...string) *transport.Transfer {
	return &transport.Transfer{File: &plan.File{Source: source, Destination: destination, Purge: true, Exclude: exclude}}
}

func expectLeft(t *testing.T, machine *winhost.Host, folder string, want ...string) {
	t.Helper()
	if got := leftovers(machine, folder); !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

func TestPurgeSpares(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{
		"app/readme": "", "app/DOCS/A": "", "app/DOCS/stale": "", "app/Logs/today": "", "app/old/X.TMP": "", "app/old/stale": "",
		"app/target": "old", "app/read-only": "", "app/README.": "", "app/closed/file": "",
	})
	must(t, os.Chmod(machine.Path("app/read-only"), 0o444))
	must(t, os.Symlink("target", machine.Path("app/hop")))
	must(t, os.Symlink("hop", machine.Path("app/link")))
	closed := machine.Path("app/closed")
	must(t, os.Chmod(closed, 0))
	h, source := logIn(t, machine.WinRM(), transport.Login{}), localTree(t, map[string]string{"README": "", "docs/a": "", "link": "new"})

	x := purging(source, "app")
	if err := h.Upload(t.Context(), x); !transport.IsFinal(err) || !strings.Contains(err.Error(), "cannot look into app/closed") || len(x.Changes) > 0 {
		t.Errorf("a folder that cannot be listed gave %v", err)
	}

	var warnings []string
	x = purging(source, "app", "log?", "**/*.tmp", "clo*")
	x.Warn = func(text string) { warnings = append(warnings, text) }
	must(t, h.Upload(t.Context(), x))
	must(t, os.Chmod(closed, 0o755))
	// Unlike Windows, the emulated host keeps names apart that differ in case.
	expectLeft(t, machine, "app", "/DOCS", "/DOCS/A", "/Logs", "/Logs/today", "/README", "/README.", "/closed", "/closed/file",
		"/docs", "/docs/a", "/hop", "/link", "/old", "/old/X.TMP", "/readme", "/target")
	expectFile(t, machine.Path("app/link"), []byte("new"))
	if len(warnings) != 1 || !strings.Contains(warnings[0], `"app/README."`) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestPurgeIsRefusedForProfiles(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	machine.Registry.Set(winhost.KeyProfileList+`\S-1-5-21-9`, winhost.Value{Name: "ProfileImagePath", Kind: "REG_SZ", Data: `C:\homes\staff\bob`})
	writeOnHost(t, machine, map[string]string{`C:\homes\staff\bob\file`: "", `C:\share\carol\NTUSER.DAT`: ""})
	must(t, os.Symlink(machine.Path(`C:\homes`), machine.Path("link")))
	h, source := logIn(t, machine.WinRM(), transport.Login{ReadOnly: true}), localTree(t, map[string]string{"new": ""})
	for _, destination := range []string{`C:\`, `C:\Users\Public`, "link/staff", `C:\share`} {
		x := purging(source, destination)
		if err := h.Upload(t.Context(), x); !transport.IsFinal(err) || !strings.Contains(err.Error(), "purge is refused") || len(x.Changes) > 0 {
			t.Errorf("%s gave %v and changed %+v", destination, err, x.Changes)
		}
	}
}

func TestPurgeDoesNotEnterAFolderThatBecameALink(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{"app/sub/file": "", "outside/file": ""})
	x := purging(localTree(t, map[string]string{"new": ""}), "app")
	x.BeforeChange = func() {
		must(t, os.RemoveAll(machine.Path("app/sub")))
		must(t, os.Symlink("../outside", machine.Path("app/sub")))
	}
	if err := logIn(t, machine.WinRM(), transport.Login{}).Upload(t.Context(), x); err == nil || !strings.Contains(err.Error(), "has become a link") {
		t.Errorf("got %v", err)
	}
	expectLeft(t, machine, "outside", "/file")
}

var (
	plainNames = []string{"a", "A", "b c", "é 日", "[x]", "$HOME", "%OS%", "-rf", "it's", "file", "outside", "~"}
	// Windows cannot address these as they are, so purge leaves them.
	ambiguousNames = []string{"*", "?", `..\outside`, `..\..\outside\file`, "...", ".. ", "file.", "a\nb", "C:", "NUL", "\xff"}
)

// litter fills a folder of the host with files, folders and links. Top is the path up to the folder's surroundings.
func litter(t *testing.T, random *rand.Rand, folder, top string, depth int) {
	names := slices.Concat(plainNames, plainNames, ambiguousNames)
	for range 6 {
		name := folder + "/" + names[random.IntN(len(names))]
		if exists(name) {
			continue
		}
		targets := []string{top + "/outside", top + "/outside/file", top + "/outside/read-only", top, ".", "..", "missing", path.Base(name)}
		switch kind := random.IntN(3); {
		case kind == 0:
			must(t, os.Symlink(targets[random.IntN(len(targets))], name))
		case kind == 1 && depth > 0:
			must(t, os.Mkdir(name, 0o777))
			must(t, os.Chmod(name, 0o777))
			litter(t, random, name, top, depth-1)
		default:
			must(t, os.WriteFile(name, nil, 0o644))
		}
	}
}

// Each seed has a folder of its own inside one destination, so that one upload serves them all.
func TestPurgeStaysInItsFolder(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{"top/outside/file": "file", "top/outside/read-only": "", "top/outside/sub/a": "", "top/file": "", "top/app/kept": ""})
	top := machine.Path("top")
	must(t, os.Chmod(top+"/outside/read-only", 0o444))
	// The source has this name too, so the upload passes through it.
	must(t, os.Symlink("../outside", top+"/app/through"))
	for seed := range uint64(20) {
		folder := fmt.Sprint("top/app/seed", seed)
		must(t, machine.WriteFile(folder+"/stale", nil))
		litter(t, rand.New(rand.NewPCG(seed, 0)), machine.Path(folder), top, 2)
	}
	litter(t, rand.New(rand.NewPCG(20, 0)), top+"/app", top, 0)
	outside := func() []string {
		return slices.DeleteFunc(leftovers(machine, "top"), func(name string) bool { return strings.HasPrefix(name, "/app/") })
	}
	before := outside()

	h, source := logIn(t, machine.SSH(), transport.Login{}), localTree(t, map[string]string{"kept": "", "through/file": "file"})
	predicted, err := h.Compare(t.Context(), purging(source, "top/app"))
	must(t, err)
	x := purging(source, "top/app")
	must(t, h.Upload(t.Context(), x))

	if after := outside(); !slices.Equal(before, after) {
		t.Errorf("outside the folder were %q, and are %q", before, after)
	}
	if !slices.EqualFunc(predicted, x.Changes, func(d transport.Difference, c transport.Change) bool { return d.Change == c }) {
		t.Errorf("%d changes were predicted, and %d others made", len(predicted), len(x.Changes))
	}
	left := leftovers(machine, "top/app")
	isAmbiguous := func(name string) bool {
		return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(ambiguousNames, part) })
	}
	for _, name := range left {
		holdsAmbiguous := slices.ContainsFunc(left, func(other string) bool { return strings.HasPrefix(other+"/", name+"/") && isAmbiguous(other) })
		if !holdsAmbiguous && name != "/kept" && name != "/through" {
			t.Errorf("%q was left", name)
		}
	}
}

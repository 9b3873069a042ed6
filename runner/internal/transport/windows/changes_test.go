//go:build linux

package windows_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"tfprov/fixtures/winhost"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func writeOnHost(t *testing.T, machine *winhost.Host, files map[string]string) {
	for name, content := range files {
		must(t, machine.WriteFile(name, []byte(content)))
	}
}

func expectChanged(t *testing.T, x *transport.Transfer, want ...string) {
	t.Helper()
	var got []string
	for _, change := range x.Changes {
		got = append(got, change.Path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the changes are to %q, want %q", got, want)
	}
}

func TestUnchangedUploadIsOneCommand(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{"app/sub/file": "same"})
	must(t, os.Symlink("sub/file", machine.Path("app/link")))
	h, source := logIn(t, machine.SSH(), transport.Login{}), localTree(t, map[string]string{"sub/file": "same", "link": "same"})
	for _, x := range []*transport.Transfer{
		{File: &plan.File{Source: source, Destination: "app"}},
		{File: &plan.File{Source: source, Destination: "app", Purge: true}, BeforeChange: func() {}},
		{File: &plan.File{Content: "same", Destination: "app/link", ValidateCommand: "exit 1"}},
	} {
		before := len(machine.Counters().Commands)
		must(t, h.Upload(t.Context(), x))
		if commands := len(machine.Counters().Commands) - before; commands != 1 || len(x.Changes) > 0 {
			t.Errorf("%+v took %d commands and changed %+v", x.File, commands, x.Changes)
		}
	}
}

func TestChangesOfAFailedUpload(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{"app/a": "same", "app/c": "old", "app/stale": "stale"})
	must(t, os.Chmod(machine.Path("app/c"), 0o444))
	h := logIn(t, machine.WinRM(), transport.Login{})
	for _, purge := range []bool{false, true} {
		source := localTree(t, map[string]string{"a": "same", "b": fmt.Sprint(purge), "c": "new", "d": "new"})
		x := &transport.Transfer{File: &plan.File{Source: source, Destination: "app", Purge: purge}}
		if err := h.Upload(t.Context(), x); !transport.IsFinal(err) {
			t.Errorf("got %v", err)
		}
		expectChanged(t, x, "b")
		expectFile(t, machine.Path("app/stale"), []byte("stale"))
	}
}

func TestChangesOfALostUpload(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	writeOnHost(t, machine, map[string]string{"app/a": "same", "app/stale": ""})
	h := logIn(t, machine.WinRM(), transport.Login{})
	lose := func(action winhost.Action, file plan.File) *transport.Transfer {
		defer machine.Heal()
		x := &transport.Transfer{File: &file}
		x.BeforeChange = func() { machine.Inject(winhost.Fault{On: action, Kind: winhost.Reset, Times: -1}) }
		if err := h.Upload(t.Context(), x); err == nil || transport.IsFinal(err) {
			t.Errorf("got %v", err)
		}
		return x
	}
	folder := plan.File{Source: localTree(t, map[string]string{"a": "same", "b": "new"}), Destination: "app", Purge: true}
	expectChanged(t, lose(winhost.Create, folder))
	expectChanged(t, lose(winhost.Receive, folder), "b", "stale")
	expectChanged(t, lose(winhost.Receive, plan.File{Content: "new", Destination: "file", ValidateCommand: "exit 0"}), ".")
}

func TestValidator(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	h := logIn(t, machine.WinRM(), transport.Login{})
	checkValidator(t, h)

	x := &transport.Transfer{File: &plan.File{Content: "new", Destination: "app/file", ValidateCommand: "echo more>>%s"}}
	if err := h.Upload(t.Context(), x); !transport.IsFinal(err) || !strings.Contains(err.Error(), "validate_command has changed") {
		t.Errorf("a validator that writes gave %v", err)
	}
	if left := leftovers(machine, "app"); len(left) > 0 || len(x.Changes) > 0 {
		t.Errorf("it left %q and changed %+v", left, x.Changes)
	}
	expectTidy(t, machine, h)
}

func TestCompareFetchesNoMoreThanItsLimit(t *testing.T) {
	machine := emulate(t, winhost.Options{})
	source := map[string]string{}
	for i := range transport.MaxShownTotal/transport.MaxShownFile + 1 {
		name := fmt.Sprint("file", i)
		source[name] = "new"
		must(t, machine.WriteFile("app/"+name, make([]byte, transport.MaxShownFile)))
	}
	h := logIn(t, machine.SSH(), transport.Login{ReadOnly: true})
	differences, err := h.Compare(t.Context(), &transport.Transfer{File: &plan.File{Source: localTree(t, source), Destination: "app"}})
	fetched := 0
	for _, d := range differences {
		fetched += len(d.Old)
	}
	if err != nil || len(differences) != len(source) || fetched != transport.MaxShownTotal {
		t.Errorf("got %d differences with %d bytes, and %v", len(differences), fetched, err)
	}
}

//go:build unix

package files

import (
	"os"
	"strings"
	"testing"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

func TestNamesFromTheHostStayInside(t *testing.T) {
	outside := t.TempDir()
	destination := outside + "/in"
	sink, err := NewSink(&transport.Transfer{File: &plan.File{Destination: destination}}, "src", true, true)
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	if err := os.Symlink(outside, destination+"/link"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../x", "a/../../x", outside + "/x", "link/x", ""} {
		if !transport.IsFinal(sink.File(name, 0o644, strings.NewReader("x"))) || !transport.IsFinal(sink.Dir(name, 0o755)) {
			t.Errorf("%q was not refused", name)
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("beside the destination: %v", entries)
	}
}

func TestListRefusesALinkLoop(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(".", dir+"/loop"); err != nil {
		t.Fatal(err)
	}
	if _, err := List(&plan.File{Source: dir}); err == nil || !strings.Contains(err.Error(), "loop links to a directory that holds it") {
		t.Errorf("got the error %v", err)
	}
}

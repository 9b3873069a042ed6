//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"tfprov/hclspec/plan"
)

func TestReaderGivesOneVersionOrAnError(t *testing.T) {
	past := time.Now().Add(-time.Hour)
	rewrite := func(name string) error {
		return errors.Join(os.WriteFile(name, []byte("new"), 0o644), os.Chtimes(name, past, past))
	}
	for what, c := range map[string]struct {
		change func(name string) error
		want   error
	}{
		"another file takes the name": {change: func(name string) error { return errors.Join(rewrite(name+"2"), os.Rename(name+"2", name)) }},
		"a writer sets the time back": {change: rewrite, want: ErrChanged},
	} {
		name := t.TempDir() + "/file"
		if err := errors.Join(os.WriteFile(name, []byte("old"), 0o644), os.Chtimes(name, past, past)); err != nil {
			t.Fatal(err)
		}
		source, err := List(&plan.File{Source: name})
		if err != nil {
			t.Fatal(err)
		}
		r, err := source.Entries[0].Open()
		if err != nil {
			t.Fatal(err)
		}
		// The clock of a file system may move only with the kernel's tick.
		time.Sleep(20 * time.Millisecond)
		if err := c.change(name); err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(r)
		if !errors.Is(err, c.want) || err == nil && string(got) != "old" {
			t.Errorf("%s: got %q and the error %v", what, got, err)
		}
		r.Close()
	}
}

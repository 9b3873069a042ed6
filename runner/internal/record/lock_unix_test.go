//go:build unix

package record

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCloseUnlocksWhileAForkHoldsTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := OpenLocal("", "web.json")
	if err != nil {
		t.Fatal(err)
	}
	// Any command that is being started has such a copy, from its fork to its exec.
	inherited, err := unix.Dup(int(first.lock.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(inherited) }()
	if _, err := OpenLocal("", "web.json"); !errors.Is(err, ErrLocked) {
		t.Fatalf("before Close: got %v, want %v", err, ErrLocked)
	}
	first.Close()
	second, err := OpenLocal("", "web.json")
	if err != nil {
		t.Fatalf("after Close: %v", err)
	}
	second.Close()
}

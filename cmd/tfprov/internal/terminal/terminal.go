// Package terminal hands the user's terminal to a host, and takes it back.
package terminal

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Terminal is safe for concurrent use.
type Terminal struct {
	in, out *os.File

	mu sync.Mutex
	// saved is set while the terminal is raw.
	saved    *term.State
	restored bool
}

// Is reports whether a file is a terminal.
func Is(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// New changes nothing yet. In must be a terminal; out need not be.
func New(in, out *os.File) *Terminal { return &Terminal{in: in, out: out} }

// Type returns the name under which a host knows the terminal.
func (t *Terminal) Type() string { return cmp.Or(os.Getenv("TERM"), "xterm") }

// Size gives 80 by 24 if the terminal does not say.
func (t *Terminal) Size() (columns, rows int) {
	for _, f := range []*os.File{t.in, t.out} {
		columns, rows, err := term.GetSize(int(f.Fd()))
		if err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

// Resizes delivers after each change of the size, until ctx ends.
func (t *Terminal) Resizes(ctx context.Context) <-chan struct{} {
	resized := make(chan struct{}, 1)
	t.watchSize(ctx, func() {
		select {
		case resized <- struct{}{}:
		default:
		}
	})
	return resized
}

// MakeRaw lets every key, Ctrl-C too, arrive as a byte. After [Terminal.Restore] it does nothing.
func (t *Terminal) MakeRaw() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.restored {
		t.saved, err = term.MakeRaw(int(t.in.Fd()))
	}
	return err
}

// Restore undoes MakeRaw, and reports whether there was anything to undo.
func (t *Terminal) Restore() (wasRaw bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasRaw = t.saved != nil
	if wasRaw {
		_ = term.Restore(int(t.in.Fd()), t.saved) // It fails only if the terminal has gone.
	}
	t.saved, t.restored = nil, true
	return wasRaw
}

// usualModes leaves the alternate screen, shows the cursor, and ends colours, mouse
// reports, bracketed paste, and the application modes of the cursor keys and the keypad.
const usualModes = "\x1b[?1047l\x1b[?25h\x1b[0m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>"

// Tidy undoes what a program on the host may have set, and had no chance to undo.
func (t *Terminal) Tidy() {
	if Is(t.out) && t.Type() != "dumb" {
		_, _ = io.WriteString(t.out, usualModes) // There is nowhere to report a failure.
	}
}

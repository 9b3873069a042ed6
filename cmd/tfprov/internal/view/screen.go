package view

import (
	"strings"
	"sync"
	"time"
)

const (
	// Standard output is written once this much is waiting, or after this long.
	flushSize  = 64 << 10
	flushDelay = 20 * time.Millisecond
)

// screen owns both streams. It keeps lines whole and in order, gathers them
// into large writes, and keeps a status line below them on a terminal.
type screen struct {
	stdout, stderr Stream

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
	armed   bool
	err     error
	status  func() string
	// drawn is the width of the status line now showing.
	drawn int
}

func newScreen(stdout, stderr Stream) *screen {
	return &screen{stdout: stdout, stderr: stderr}
}

// print writes parts to standard output with nothing between them.
func (s *screen) print(parts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eraseStatus()
	for _, part := range parts {
		s.pending = append(s.pending, part...)
	}
	if len(s.pending) >= flushSize {
		s.write()
	}
	s.flushSoon()
}

// printError writes parts to standard error, after all that was printed before.
func (s *screen) printError(parts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eraseStatus()
	s.write()
	_, _ = s.stderr.Write([]byte(strings.Join(parts, ""))) // there is nowhere left to report a failure
	s.flushSoon()
}

// setStatus chooses where the status line comes from. Nil removes it.
func (s *screen) setStatus(status func() string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stdout.Width != nil {
		s.status = status
		s.flushSoon()
	}
}

// statusChanged has the status line drawn again.
func (s *screen) statusChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status != nil {
		s.flushSoon()
	}
}

func (s *screen) flushSoon() {
	switch {
	case s.armed:
	case s.timer == nil:
		s.timer = time.AfterFunc(flushDelay, s.flush)
	default:
		s.timer.Reset(flushDelay)
	}
	s.armed = true
}

func (s *screen) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed = false
	s.eraseStatus()
	if s.status != nil {
		// The line must not wrap, or only its end could be erased.
		var line string
		line, s.drawn = fit(s.status(), s.stdout.Width()-1)
		s.pending = append(s.pending, palette(s.stdout.Color).paint(cyan, line)...)
	}
	s.write()
}

func (s *screen) eraseStatus() {
	switch {
	case s.drawn == 0:
	case s.stdout.Color:
		s.pending = append(s.pending, "\r\x1b[K"...)
	default:
		s.pending = append(s.pending, "\r"+strings.Repeat(" ", s.drawn)+"\r"...)
	}
	s.drawn = 0
}

// write discards output after an error, so that losing the reader does not
// stop a step midway.
func (s *screen) write() {
	if len(s.pending) > 0 && s.err == nil {
		_, s.err = s.stdout.Write(s.pending)
	}
	s.pending = s.pending[:0]
}

func (s *screen) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.status = nil
	s.eraseStatus()
	s.write()
	if readerGone(s.err) {
		return nil
	}
	return s.err
}

// fit cuts text to at most the given columns, and says how many it may take.
func fit(text string, columns int) (fitted string, width int) {
	const firstWideRune = 0x1100
	for i, r := range text {
		size := 1
		if r >= firstWideRune {
			size = 2
		}
		if width+size > columns {
			return text[:i], width
		}
		width += size
	}
	return text, width
}

// Package lines turns a command's output into masked lines.
package lines

import (
	"bytes"
	"io"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"tfprov/hclspec/secret"
)

const (
	// pause is the silence after which an unfinished line, such as a prompt, is shown.
	pause = time.Second
	// maxLength is the size of the pieces of an endless line.
	maxLength = 64 << 10
	// kept is how many lines Last returns.
	kept = 10
)

// Writer masks what is written to it and then splits it as Terraform does: at
// "\n" and "\r", with trailing space trimmed and blank lines dropped. It is safe
// for concurrent use.
type Writer struct {
	mu        sync.Mutex
	masker    io.WriteCloser
	splitter  splitter
	timer     *time.Timer
	lastWrite time.Time
	closed    bool

	// tailMu is apart from mu so that Last does not wait for a blocked emit.
	tailMu sync.Mutex
	tail   [kept]string
	count  int
}

// New returns a writer that passes each line to emit, one call at a time. Emit
// may block, which blocks Write. An unfinished line is emitted after a second
// of silence, less any end of it that could begin a secret.
func New(secrets *secret.Set, emit func(line string)) *Writer {
	w := new(Writer)
	w.splitter.emit = func(line string) {
		w.remember(line)
		emit(line)
	}
	w.masker = secrets.NewWriter(&w.splitter)
	return w
}

// Write fails only after Close.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, io.ErrClosedPipe
	}
	n, err := w.masker.Write(p)
	if len(w.splitter.partial) > 0 {
		w.lastWrite = time.Now()
		if w.timer == nil {
			w.timer = time.AfterFunc(pause, w.showUnfinished)
		} else {
			w.timer.Reset(pause)
		}
	}
	return n, err
}

func (w *Writer) showUnfinished() {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The timer may have fired during a slow Write, which has set it again.
	if !w.closed && time.Since(w.lastWrite) >= pause {
		w.splitter.emitWholeRunes()
	}
}

// Close emits what is left. Nothing is emitted once it has returned.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	if w.timer != nil {
		w.timer.Stop()
	}
	err := w.masker.Close()
	w.splitter.endLine()
	return err
}

// Last returns the last ten lines emitted, oldest first.
func (w *Writer) Last() []string {
	w.tailMu.Lock()
	defer w.tailMu.Unlock()
	var last []string
	for i := max(w.count-kept, 0); i < w.count; i++ {
		last = append(last, w.tail[i%kept])
	}
	return last
}

func (w *Writer) remember(line string) {
	w.tailMu.Lock()
	defer w.tailMu.Unlock()
	w.tail[w.count%kept] = line
	w.count++
}

// splitter cuts masked text into lines.
type splitter struct {
	emit    func(string)
	partial []byte
}

func (s *splitter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		for {
			before, after, found := bytes.Cut(line, []byte("\r"))
			s.extend(before)
			if !found {
				break
			}
			s.endLine()
			line = after
		}
		if ended {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *splitter) extend(text []byte) {
	for len(s.partial)+len(text) > maxLength {
		room := maxLength - len(s.partial)
		s.partial, text = append(s.partial, text[:room]...), text[room:]
		s.emitWholeRunes()
	}
	s.partial = append(s.partial, text...)
}

func (s *splitter) endLine() { s.emitFirst(len(s.partial)) }

// emitWholeRunes emits the line so far, but for a character that is incomplete.
func (s *splitter) emitWholeRunes() {
	end := len(s.partial)
	for i := end - 1; i >= 0 && i > end-utf8.UTFMax; i-- {
		if utf8.RuneStart(s.partial[i]) {
			if !utf8.FullRune(s.partial[i:]) {
				end = i
			}
			break
		}
	}
	s.emitFirst(end)
}

func (s *splitter) emitFirst(n int) {
	if line := bytes.TrimRightFunc(s.partial[:n], unicode.IsSpace); len(line) > 0 {
		s.emit(string(line))
	}
	s.partial = append(s.partial[:0], s.partial[n:]...)
}

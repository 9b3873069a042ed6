package secret

import (
	"io"
	"slices"
)

// scanner is what masking remembers from one piece of a stream to the next.
type scanner struct {
	// covered counts the bytes ahead that the last placeholder stands for.
	covered int
	before  byte
	matcher matcher
}

// scan appends the masked form of text[:used] to out. Unless text is final, it
// stops where a secret may have begun, and must be given the rest again.
func (s *scanner) scan(x *index, out, text []byte, final bool) (masked []byte, used int) {
	if x == nil {
		used = len(text)
	}
	done := s.covered // text[:done] is written or covered
	for ; used < len(text); used++ {
		used = x.candidate(text, used)
		if used == len(text) {
			break
		}
		length, open := s.matcher.match(x, s.byteBefore(text, used), text[used:])
		if open && !final {
			break
		}
		if length == 0 {
			continue
		}
		if used >= done {
			out = append(append(out, text[done:used]...), Placeholder...)
		}
		done = max(done, used+length)
	}
	if done < used {
		out = append(out, text[done:used]...)
	}
	s.covered, s.before = max(done-used, 0), s.byteBefore(text, used)
	return out, used
}

func (s *scanner) byteBefore(text []byte, i int) byte {
	if i == 0 {
		return s.before
	}
	return text[i-1]
}

// NewWriter returns a writer that masks a stream however it is split. It holds
// back only bytes that could begin a secret, and sees values added later. Close
// writes what was held back, and leaves w open. The writer is for one goroutine
// at a time.
func (s *Set) NewWriter(w io.Writer) io.WriteCloser {
	return &writer{set: s, to: w}
}

// pieceLength bounds a writer's buffers, and how long it keeps Add waiting.
const pieceLength = 16 << 10

type writer struct {
	set       *Set
	to        io.Writer
	state     scanner
	held, out []byte
}

func (w *writer) Write(p []byte) (int, error) {
	written := 0
	for piece := range slices.Chunk(p, pieceLength) {
		text := piece
		if len(w.held) > 0 {
			w.held = append(w.held, piece...)
			text = w.held
		}
		if err := w.pass(text, false); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (w *writer) Close() error { return w.pass(w.held, true) }

func (w *writer) pass(text []byte, final bool) error {
	var used int
	w.out, used = w.set.scan(&w.state, w.out[:0], text, final)
	w.held = append(w.held[:0], text[used:]...)
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	return err
}

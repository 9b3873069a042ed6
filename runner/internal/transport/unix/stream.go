package unix

import (
	"errors"
	"fmt"
	"io"

	"tfprov/runner/internal/transport"
)

// meter counts a transfer's bytes.
type meter struct {
	bytes, total int64
	report       func(bytes, total int64)
}

func (m *meter) add(n int64) {
	m.bytes += n
	if m.total > 0 {
		// A source may have grown since it was listed.
		m.total = max(m.total, m.bytes)
	}
	if m.report != nil {
		m.report(m.bytes, m.total)
	}
}

// stream reads files end to end, each at exactly the size that the host expects.
type stream struct {
	items []*item
	meter *meter
	open  io.ReadCloser
	left  int64
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.items) == 0 {
		return 0, io.EOF
	}
	it := s.items[0]
	if s.open == nil {
		open, err := it.Open()
		if err != nil {
			return 0, unreadable(err)
		}
		s.open, s.left = open, it.Size
	}
	n, err := io.ReadFull(s.open, p[:min(int64(len(p)), s.left)])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = it.Changed()
	}
	if err != nil {
		return 0, unreadable(err)
	}
	s.left -= int64(n)
	if s.left == 0 {
		// The host takes a file with its last byte, so that waits for the check.
		if err := wantEnd(it, s.open); err != nil {
			return 0, unreadable(err)
		}
		s.close()
		s.items = s.items[1:]
	}
	s.meter.add(int64(n))
	return n, nil
}

// wantEnd checks that r, which reads it, has nothing more and ends well.
func wantEnd(it *item, r io.Reader) error {
	more, err := io.ReadAll(io.LimitReader(r, 1))
	if len(more) > 0 {
		return it.Changed()
	}
	return err
}

func (s *stream) close() {
	if s.open != nil {
		_ = s.open.Close()
		s.open = nil
	}
}

func unreadable(err error) error {
	return transport.Final(fmt.Errorf("cannot read the source: %w", err))
}

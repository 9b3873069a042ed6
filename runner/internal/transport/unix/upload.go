package unix

import (
	"context"
	"errors"
	"fmt"
	"io"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

func (h *host) Upload(ctx context.Context, t *transport.Transfer) error {
	source, err := files.List(t.File)
	if err != nil {
		return transport.Final(err)
	}
	s, err := h.survey(ctx, t, source)
	if err != nil {
		return err
	}
	if err := h.compare(ctx, s, t.Sudo); err != nil {
		return err
	}
	meter := &meter{report: t.Progress}
	for _, it := range s.items {
		if !it.same {
			meter.total += it.Size
		}
	}
	for rest := s.items; len(rest) > 0; {
		b := newBatch(t.File, s)
		for len(rest) > 0 && !b.full() {
			if err := b.add(rest[0]); err != nil {
				return err
			}
			rest = rest[1:]
		}
		if err := h.send(ctx, b, len(rest) == 0, meter); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) send(ctx context.Context, b *batch, last bool, meter *meter) error {
	body := b.program(last)
	if body == "" {
		return nil
	}
	job := &task{body: "tp_run=" + h.login.Run + "\n" + uploadProgram + body, sudo: b.file.Sudo}
	if len(b.streamed) > 0 {
		stream := &stream{items: b.streamed, meter: meter}
		defer stream.close()
		job.stdin = stream
	}
	if _, err := h.job(ctx, job); err != nil {
		return err
	}
	b.landed()
	meter.add(b.inlined)
	return nil
}

// meter counts a transfer's bytes.
type meter struct {
	bytes, total int64
	report       func(bytes, total int64)
}

func (m *meter) add(n int64) {
	if m.bytes += n; m.report != nil {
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
			return 0, unreadable(it, err)
		}
		s.open, s.left = open, it.Size
	}
	n, err := io.ReadFull(s.open, p[:min(int64(len(p)), s.left)])
	if err != nil {
		return 0, unreadable(it, err)
	}
	if s.left -= int64(n); s.left == 0 {
		s.close()
		s.items = s.items[1:]
	}
	s.meter.add(int64(n))
	return n, nil
}

func (s *stream) close() {
	if s.open != nil {
		_ = s.open.Close()
		s.open = nil
	}
}

func unreadable(it *item, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return transport.Final(fmt.Errorf("the source of %s shrank while it was being sent", it.target))
	}
	return transport.Final(fmt.Errorf("cannot read the source: %w", err))
}

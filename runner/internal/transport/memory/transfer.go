package memory

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

func (h *host) Upload(ctx context.Context, t *transport.Transfer) error {
	file := *t.File
	file.Destination = h.resolve(file.Destination)
	return h.transfer(ctx, t, &file)
}

func (h *host) Download(ctx context.Context, t *transport.Transfer) error {
	file := *t.File
	file.Source = h.resolve(file.Source)
	return h.transfer(ctx, t, &file)
}

// resolve keeps a final slash.
func (h *host) resolve(name string) string {
	if rest, atHome := strings.CutPrefix(name, "~/"); atHome {
		return h.machine.Home(h.user) + "/" + rest
	}
	if filepath.IsAbs(name) {
		return name
	}
	return h.machine.Path(".") + "/" + name
}

// transfer copies between two paths of this process.
func (h *host) transfer(ctx context.Context, t *transport.Transfer, file *plan.File) error {
	status, err := h.Status(ctx)
	if err != nil {
		return err
	}
	if status.Phase == transport.Stopping {
		return transport.ErrShuttingDown
	}
	source, err := files.List(file)
	if err != nil {
		return transport.Final(err)
	}
	local := *t
	local.File = file
	defer func() { t.Root, t.Fetched = local.Root, local.Fetched }()
	sink, err := files.NewSink(&local, source.Name, source.IsDir(), source.Contents)
	if err != nil {
		return err
	}
	defer sink.Close()
	var moved int64
	passed := func(n int) error {
		moved += int64(n)
		t.Progress(moved, 0)
		return h.call(ctx, func() {})
	}
	for _, entry := range source.Entries {
		if err := store(sink, entry, passed); err != nil {
			return err
		}
	}
	return nil
}

func store(sink *files.Sink, entry files.Entry, passed func(int) error) error {
	if entry.Dir {
		return sink.Dir(entry.Path, entry.Mode)
	}
	r, err := entry.Open()
	if err != nil {
		return transport.Final(err)
	}
	defer r.Close()
	err = sink.File(entry.Path, entry.Mode, io.TeeReader(r, meter(passed)))
	if errors.Is(err, files.ErrChanged) {
		return transport.Final(err)
	}
	return err
}

// meter is told of bytes as they pass, and may stop them.
type meter func(int) error

func (m meter) Write(p []byte) (int, error) { return len(p), m(len(p)) }

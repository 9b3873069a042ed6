package memory

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

func (h *host) Upload(ctx context.Context, t *transport.Transfer) error {
	found, err := h.Compare(ctx, t)
	if err != nil || len(found) == 0 {
		return err
	}
	if err := h.validate(ctx, t); err != nil {
		return err
	}
	if t.BeforeChange != nil {
		t.BeforeChange()
	}
	placed := *t
	placed.Root = h.resolve(t.Root)
	err = h.transfer(ctx, &placed, t.File)
	t.Changes = placed.Changes
	if err != nil {
		return err
	}
	for _, d := range found {
		if d.Kind != transport.Removed {
			continue
		}
		if err := os.Remove(filepath.Join(placed.Root, d.Path)); err != nil {
			return transport.Final(err)
		}
		t.Changes = append(t.Changes, d.Change)
	}
	return nil
}

// validate runs validate_command as a script.
func (h *host) validate(ctx context.Context, t *transport.Transfer) error {
	if t.ValidateCommand == "" {
		return nil
	}
	source, err := files.List(t.File)
	if err != nil {
		return transport.Final(err)
	}
	staged := ".tfprov_" + newID()
	if err := os.WriteFile(h.machine.Path(staged), contents(source.Entries[0]), 0o600); err != nil {
		return transport.Final(err)
	}
	defer os.Remove(h.machine.Path(staged))
	script := &transport.Script{ID: newID(), Text: []byte(files.FillIn(t.ValidateCommand, staged)), Stdout: cmp.Or(t.Output, io.Discard)}
	switch o := h.Run(ctx, script).(type) {
	case transport.NeverStarted:
		return o.Err
	case transport.Lost:
		_ = h.Kill(context.WithoutCancel(ctx), script)
		return o.Err
	case transport.Exited:
		if o.Code != 0 {
			return transport.Final(&transport.RejectedError{Exit: o})
		}
	}
	return nil
}

func (h *host) checkRunning(ctx context.Context) error {
	status, err := h.Status(ctx)
	if err == nil && status.Phase == transport.Stopping {
		return transport.ErrShuttingDown
	}
	return err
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
	if err := h.checkRunning(ctx); err != nil {
		return err
	}
	source, err := files.List(file)
	if err != nil {
		return transport.Final(err)
	}
	local := *t
	local.File = file
	defer func() { t.Root, t.Fetched, t.Changes = local.Root, local.Fetched, local.Changes }()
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

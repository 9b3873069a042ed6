package unix

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// maxName bounds a name that the host sends.
const maxName = 64 << 10

var errCutShort = errors.New("the download was cut short")

func (h *host) Download(ctx context.Context, t *transport.Transfer) error {
	r := &receiver{transfer: t, meter: meter{report: t.Progress}}
	defer r.close()
	body := downloadProgram + "tp_download " + shell.Path(t.Source)
	_, err := h.job(ctx, &task{body: body, sudo: t.Sudo, guarded: true, stdout: r, onMarker: r.onMarker})
	return err
}

// receiver stores what download.sh prints.
type receiver struct {
	transfer *transport.Transfer
	meter    meter
	sink     *files.Sink
	name     []byte
	// file is open between a file's markers, and stored reports how it ended.
	file   *io.PipeWriter
	stored chan error
}

func (r *receiver) Write(p []byte) (int, error) {
	if r.file != nil {
		r.meter.add(int64(len(p)))
		return r.file.Write(p)
	}
	if r.name = append(r.name, p...); len(r.name) > maxName {
		return 0, transport.Final(errors.New("the host sent a name that is too long"))
	}
	return len(p), nil
}

func (r *receiver) onMarker(m marker) error {
	if r.file != nil {
		if m.word(0) != "whole" {
			return r.finish(errCutShort)
		}
		return r.finish(nil)
	}
	name := strings.TrimPrefix(string(r.name), "./")
	r.name = nil
	switch m.word(0) {
	case "skipped":
		r.transfer.Warn("Left out " + name + ", which is a broken or looping link, or a special file.")
	case "dir":
		if err := r.open(true); err != nil {
			return err
		}
		return r.sink.Dir(name, parseMode(m.word(1)))
	case "file":
		if err := r.open(false); err != nil {
			return err
		}
		reader, writer := io.Pipe()
		r.file, r.stored = writer, make(chan error, 1)
		go func() {
			err := r.sink.File(name, parseMode(m.word(1)), reader)
			reader.CloseWithError(err)
			r.stored <- err
		}()
	}
	return nil
}

// open settles the destination on the first entry, which is the source itself.
func (r *receiver) open(isDir bool) error {
	if r.sink != nil {
		return nil
	}
	source := r.transfer.Source
	var err error
	r.sink, err = files.NewSink(r.transfer, path.Base(source), isDir, files.MeansContents(source))
	return err
}

func (r *receiver) finish(cause error) error {
	r.file.CloseWithError(cause)
	r.file = nil
	return <-r.stored
}

func (r *receiver) close() {
	if r.file != nil {
		_ = r.finish(errCutShort)
	}
	if r.sink != nil {
		r.sink.Close()
	}
}

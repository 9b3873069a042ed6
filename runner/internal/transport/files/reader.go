package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// ErrChanged means that what was read of a source may not be one whole version of it.
var ErrChanged = errors.New("changed while it was being sent; run again once nothing writes to it")

// Changed returns [ErrChanged] with the entry's name.
func (e Entry) Changed() error { return fmt.Errorf("%s %w", e.local, ErrChanged) }

// Open reads a file entry as it is now, which need not be as it was listed.
// If the file is written to meanwhile, the reader ends in [ErrChanged].
func (e Entry) Open() (io.ReadCloser, error) {
	if e.local == "" {
		return io.NopCloser(strings.NewReader(e.content)), nil
	}
	file, err := os.Open(e.local)
	if err != nil {
		return nil, err
	}
	opened, err := stampOf(file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &steadyReader{entry: e, file: file, opened: opened}, nil
}

// Sample reads up to size bytes from the middle of a file entry.
func (e Entry) Sample(size int64) ([]byte, error) {
	var whole io.ReaderAt = strings.NewReader(e.content)
	if e.local != "" {
		file, err := os.Open(e.local)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		whole = file
	}
	return io.ReadAll(io.NewSectionReader(whole, max(0, e.Size-size)/2, size))
}

// Refresh updates the size of a file entry.
func (e *Entry) Refresh() error {
	if e.local == "" {
		return nil
	}
	info, err := os.Stat(e.local)
	if err != nil {
		return err
	}
	e.Size, e.modified = info.Size(), info.ModTime()
	return nil
}

// stamp holds what a write to a file alters. Times are in nanoseconds.
type stamp struct {
	size, modified int64
	// changed shows a writer that has set the time back. It also moves with
	// links, as when another file takes the name, which harms no reader.
	changed, links int64
}

func (s stamp) writtenSince(old stamp) bool {
	return s.size != old.size || s.modified != old.modified || s.changed != old.changed && s.links == old.links
}

// steadyReader gives [io.EOF] only for a file that nothing wrote to while it was open.
type steadyReader struct {
	entry  Entry
	file   *os.File
	opened stamp
}

func (r *steadyReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	now, err := stampOf(r.file)
	if err != nil {
		return n, err
	}
	if now.writtenSince(r.opened) {
		return n, r.entry.Changed()
	}
	return n, io.EOF
}

func (r *steadyReader) Close() error { return r.file.Close() }

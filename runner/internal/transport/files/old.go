package files

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"tfprov/runner/internal/transport"
)

// oldFile is what a download is about to replace. It compares itself with what is written to it.
type oldFile struct {
	// info is nil if there is nothing, and file once it is known to differ.
	info   fs.FileInfo
	file   *os.File
	buffer []byte
}

func openOld(root *os.Root, name string) *oldFile {
	info, err := root.Lstat(name)
	if err != nil {
		return &oldFile{}
	}
	old := &oldFile{info: info}
	if info.Mode().IsRegular() {
		old.file, _ = root.Open(name)
	}
	return old
}

func (o *oldFile) Write(p []byte) (int, error) {
	if o.file == nil {
		return len(p), nil
	}
	o.buffer = slices.Grow(o.buffer[:0], len(p))[:len(p)]
	_, err := io.ReadFull(o.file, o.buffer)
	if err != nil || !bytes.Equal(o.buffer, p) {
		o.close()
	}
	return len(p), nil
}

// change says what a file of all that was written, and of this mode, would change.
func (o *oldFile) change(mode fs.FileMode) (kind transport.ChangeKind, changes bool) {
	if o.info == nil {
		return transport.Created, true
	}
	if o.file == nil {
		return transport.Replaced, true
	}
	if more, _ := o.file.Read(make([]byte, 1)); more > 0 {
		return transport.Replaced, true
	}
	// Windows keeps nothing of a mode but whether the owner may write.
	kept := fs.ModePerm
	if runtime.GOOS == "windows" {
		kept = 0o200
	}
	return transport.Adjusted, o.info.Mode()&kept != mode&kept
}

func (o *oldFile) close() {
	if o.file != nil {
		_ = o.file.Close()
		o.file = nil
	}
}

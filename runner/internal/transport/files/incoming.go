package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Incoming is a file of a download. The destination stays as it was until Commit.
type Incoming struct {
	sink *Sink
	// name is as in [Entry.Path], and target is the path within root.
	name, target string
	root         *os.Root
	mode         fs.FileMode
	// exact is set if mode overrides the umask.
	exact  bool
	staged *staged
	old    *oldFile
}

// openParent finds the place of a file that is the whole download.
func (f *Incoming) openParent() error {
	// The user named this file, so a link there is written through.
	full := f.sink.transfer.Root
	if resolved, err := filepath.EvalSymlinks(full); err == nil {
		full = resolved
	}
	root, err := os.OpenRoot(filepath.Dir(full))
	if err != nil {
		return err
	}
	f.root, f.target = root, filepath.Base(full)
	sweep(root, ".")
	return nil
}

func (f *Incoming) closeParent() {
	if f.root != f.sink.root {
		_ = f.root.Close()
	}
}

func (f *Incoming) stage(sourceMode fs.FileMode) error {
	f.mode, f.exact = f.sink.mode(f.root, f.target, sourceMode)
	staged, err := newStaged(f.root, filepath.Dir(f.target), f.mode)
	if err != nil {
		return err
	}
	f.staged, f.old = staged, openOld(f.root, f.target)
	return nil
}

func (f *Incoming) Write(p []byte) (int, error) {
	n, err := f.staged.file.Write(p)
	if err != nil {
		return n, local(err)
	}
	return f.old.Write(p)
}

// Commit puts what has been written in place, unless the destination is the same already.
func (f *Incoming) Commit() error {
	var err error
	if f.exact {
		err = f.staged.file.Chmod(f.mode)
	}
	err = errors.Join(err, f.staged.file.Close())
	if err != nil {
		return local(err)
	}
	kind, changes := f.old.change(f.mode)
	if !changes {
		return nil
	}
	// Windows replaces no file that is open.
	f.old.close()
	if err := f.root.Rename(f.staged.name, f.target); err != nil {
		return local(err)
	}
	f.sink.noteChange(f.name, kind, false)
	return nil
}

// Close discards whatever has not been committed.
func (f *Incoming) Close() {
	f.old.close()
	f.staged.discard()
	f.closeParent()
}

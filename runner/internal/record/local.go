package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// localDir holds the records of instances that have no host.
const localDir = ".tfprov"

// ErrLocked means that another run holds a local record.
var ErrLocked = errors.New("another tfprov run is at work on this instance")

// ReadLocal returns a record in the working directory, or nil if there is none.
func ReadLocal(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(localDir, name))
	return data
}

// RemoveLocal removes a record from the working directory, if it can.
func RemoveLocal(name string) { _ = os.Remove(filepath.Join(localDir, name)) }

// Local is a locked record in the working directory.
type Local struct {
	path string
	lock *os.File
}

// OpenLocal locks a record until Close, or until the process ends.
func OpenLocal(name string) (*Local, error) {
	if err := os.Mkdir(localDir, 0o700); err == nil {
		_ = os.WriteFile(filepath.Join(localDir, ".gitignore"), []byte("*\n"), 0o600)
	}
	path := filepath.Join(localDir, name)
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := tryLock(lock); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Local{path: path, lock: lock}, nil
}

// Store replaces the record atomically, or removes it if data is nil or cannot be written.
func (l *Local) Store(data []byte) error {
	var err error
	if data != nil {
		if err = os.WriteFile(l.path+".next", data, 0o600); err == nil {
			err = os.Rename(l.path+".next", l.path)
		}
		if err == nil {
			return nil
		}
	}
	if removal := os.Remove(l.path); !errors.Is(removal, fs.ErrNotExist) {
		return errors.Join(err, removal)
	}
	return err
}

// Close gives up the lock at once. Closing the file alone would leave it to any
// command that is just being started, until its exec.
func (l *Local) Close() {
	_ = unlock(l.lock)
	_ = l.lock.Close()
}

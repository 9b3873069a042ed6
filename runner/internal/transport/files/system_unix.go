//go:build unix

package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func stampOf(file *os.File) (stamp, error) {
	var info unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &info); err != nil {
		return stamp{}, &os.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return stamp{size: info.Size, modified: info.Mtim.Nano(), changed: info.Ctim.Nano(), links: int64(info.Nlink)}, nil
}

// lock takes a file's lock or fails with errLocked. The lock lasts until both
// the file and the result are closed.
func lock(file *os.File) (*os.File, error) {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errLocked
	}
	if err != nil {
		return nil, err
	}
	second, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(second), file.Name()), nil
}

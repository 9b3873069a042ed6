package files

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

func stampOf(file *os.File) (stamp, error) {
	info, err := file.Stat()
	if err != nil {
		return stamp{}, err
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}, nil
}

// lock takes a file's lock or fails with errLocked. The lock lasts until both
// the file and the result are closed.
func lock(file *os.File) (*os.File, error) {
	handle, self := windows.Handle(file.Fd()), windows.CurrentProcess()
	// A lock bars readers from its bytes, so it is on one that no file has.
	beyondEnd := &windows.Overlapped{OffsetHigh: math.MaxInt32}
	err := windows.LockFileEx(handle, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, beyondEnd)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return nil, errLocked
	}
	if err != nil {
		return nil, err
	}
	var second windows.Handle
	if err := windows.DuplicateHandle(self, handle, self, &second, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(second), file.Name()), nil
}

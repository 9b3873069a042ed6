//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package proctree

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitExit waits for a child to exit, and does not reap it. It returns at once
// if the child cannot be watched, as one that has exited cannot.
func awaitExit(id int) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(queue) }()
	watch := []unix.Kevent_t{{Fflags: unix.NOTE_EXIT}}
	unix.SetKevent(&watch[0], id, unix.EVFILT_PROC, unix.EV_ADD)
	for {
		_, err := unix.Kevent(queue, watch, make([]unix.Kevent_t, 1), nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

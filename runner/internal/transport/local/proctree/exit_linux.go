package proctree

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitExit waits for a child to exit, and does not reap it.
func awaitExit(id int) {
	for {
		err := unix.Waitid(unix.P_PID, id, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

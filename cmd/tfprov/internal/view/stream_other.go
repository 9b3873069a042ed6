//go:build !windows

package view

import (
	"errors"
	"os"
	"syscall"
)

func enableEscapes(*os.File) bool { return true }

// readerGone recognizes a closed pipe and a terminal that has hung up.
func readerGone(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EIO)
}

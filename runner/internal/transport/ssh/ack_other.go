//go:build !linux

package ssh

import "syscall"

func acknowledge(syscall.RawConn) {}

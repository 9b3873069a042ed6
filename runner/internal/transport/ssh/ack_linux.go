package ssh

import "syscall"

// acknowledge sends a delayed ACK now. Until its first command, sshd holds
// each small packet back until the one before is acknowledged, which would add
// 40 ms to a login more than once.
func acknowledge(socket syscall.RawConn) {
	_ = socket.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1)
	})
}

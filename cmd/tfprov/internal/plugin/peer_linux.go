package plugin

import (
	"net"
	"os"
	"syscall"
)

// isFromParent reports whether the kernel says that the process which started this one made the connection.
func isFromParent(conn net.Conn) (isParent bool) {
	socket, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		// Every process outside this PID namespace is 0.
		isParent = err == nil && peer.Pid != 0 && int(peer.Pid) == os.Getppid()
	})
	return isParent
}

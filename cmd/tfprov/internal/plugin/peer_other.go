//go:build !linux

package plugin

import "net"

// isFromParent cannot tell, so the client is asked for its certificate.
func isFromParent(net.Conn) bool { return false }

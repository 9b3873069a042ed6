//go:build !windows

package ssh

import (
	"context"
	"net"
	"os"
)

func agentSocket() string { return os.Getenv(agentVariable) }

func dialAgent(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}

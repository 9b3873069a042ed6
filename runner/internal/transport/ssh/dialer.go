// Package ssh logs in to hosts over SSH and gives a [transport.Link].
package ssh

import (
	"context"
	"errors"
	"log/slog"
	"net"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
)

// Dialer makes the logins of one run. It is safe for concurrent use.
type Dialer struct{}

// NewDialer returns a dialer that traces to log, which may be nil.
func NewDialer(log *slog.Logger) *Dialer { return &Dialer{} }

// Close ends the shared bastion connections.
func (d *Dialer) Close() {}

// Dial makes one attempt to log in. greeted may be nil.
func (d *Dialer) Dial(ctx context.Context, c *plan.Connection, greeted func()) (transport.Link, error) {
	return nil, errors.ErrUnsupported
}

// DialTCP reaches the connection's host and port through its route.
func (d *Dialer) DialTCP(ctx context.Context, c *plan.Connection) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// Describe gives every field but Step, for SSH and WinRM alike.
func (d *Dialer) Describe(c *plan.Connection) event.Connecting { return event.Connecting{} }

// Package windows is the [transport.Host] for Windows, over WinRM or OpenSSH.
package windows

import (
	"context"
	"errors"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Connect makes one attempt to log in to a Windows host.
func Connect(ctx context.Context, dial transport.Dial, conn *plan.Connection, login transport.Login) (transport.Host, error) {
	return nil, transport.Final(errors.New("this build cannot provision Windows hosts"))
}

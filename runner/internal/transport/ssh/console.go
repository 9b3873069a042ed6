package ssh

import (
	"context"

	"golang.org/x/crypto/ssh"

	"tfprov/runner/internal/transport"
)

// terminalRequest is a pty-req (RFC 4254, section 6.2).
type terminalRequest struct {
	Term                         string
	Columns, Rows, Width, Height uint32
	Modes                        []byte
}

// stepTerminal has echo off.
var stepTerminal = &terminalRequest{Term: "xterm", Columns: 200, Rows: 50, Modes: []byte{ssh.ECHO, 0, 0, 0, 0, 0}}

// consoleModes make the erase key take back a whole character of UTF-8.
var consoleModes = []byte{ssh.IUTF8, 0, 0, 0, 1, 0}

// console is a [transport.Console].
type console struct{ *channel }

func (l *link) OpenConsole(ctx context.Context, terminal *transport.Terminal) (transport.Console, error) {
	var request *terminalRequest
	if terminal != nil {
		request = &terminalRequest{Term: terminal.Type, Columns: uint32(terminal.Columns), Rows: uint32(terminal.Rows), Modes: consoleModes}
	}
	c, err := l.openChannel(ctx, request)
	if err != nil {
		return nil, err
	}
	return console{c}, nil
}

func (c console) Start(ctx context.Context, command string) error {
	if command == "" {
		return c.request(ctx, "shell", nil)
	}
	return c.channel.Start(ctx, command)
}

func (c console) Resize(columns, rows int) {
	if c.await(c.life, c.replied) != nil || !c.accepted {
		return
	}
	size := struct{ Columns, Rows, Width, Height uint32 }{Columns: uint32(columns), Rows: uint32(rows)}
	_, _ = c.session.SendRequest("window-change", false, ssh.Marshal(size)) // Wait reports a broken link.
}

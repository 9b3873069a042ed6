package transport

import "context"

// Interactive is a [Link] whose input and output can flow at the same time.
type Interactive interface {
	// OpenConsole is [Link.Open] for a person. The terminal may be nil.
	OpenConsole(ctx context.Context, terminal *Terminal) (Console, error)
}

// Console is a [Channel] on which an empty command line starts the login's shell.
type Console interface {
	Channel
	// Resize tells the host the new size of the terminal, if it can.
	Resize(columns, rows int)
}

// Terminal is what a host needs to know of the user's own.
type Terminal struct {
	// Type is the value of TERM.
	Type          string
	Columns, Rows int
}

package view

import (
	"os"

	"golang.org/x/term"
)

// NewStream describes f. It has colour if that is allowed and f is a terminal
// that can show it.
func NewStream(f *os.File, allowColor bool) Stream {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) {
		return Stream{Writer: f}
	}
	return Stream{Writer: f, Color: allowColor && enableEscapes(f), Width: func() int {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
		return 80
	}}
}

// Select Graphic Rendition sequences.
const (
	reset     = "\x1b[0m"
	bold      = "\x1b[1m"
	underline = "\x1b[4m"
	red       = "\x1b[31m"
	green     = "\x1b[32m"
	yellow    = "\x1b[33m"
	cyan      = "\x1b[36m"
)

// palette says whether colour is on.
type palette bool

func (p palette) paint(style, text string) string {
	if !p || text == "" {
		return text
	}
	return style + text + reset
}

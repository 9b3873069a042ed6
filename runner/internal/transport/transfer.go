package transport

import "tfprov/hclspec/plan"

// Transfer is one file step.
type Transfer struct {
	*plan.File
	// Progress is told how many bytes have moved, out of a total that is 0
	// when it is not known.
	Progress func(bytes, total int64)
	// Warn reports a problem that does not stop the transfer.
	Warn func(text string)
	// Root is the destination that the first try settled on, so that a repeat
	// does not nest a directory inside its own unfinished copy.
	Root string
	// Fetched is set by a download that succeeds: the local path of each file
	// and directory that it delivered, Root first, and parents before children.
	Fetched []string
}

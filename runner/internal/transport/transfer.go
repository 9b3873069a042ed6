package transport

import (
	"io"

	"tfprov/hclspec/plan"
)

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

	// Output takes both streams of validate_command. It may be nil.
	Output io.Writer
	// BeforeChange, if set, is called by an upload that has found something to
	// change, before it sends the host anything that does so. It may call
	// [Host.Store], and may be called more than once.
	BeforeChange func()
	// Changes gathers, over all tries, what the transfer has changed. After a
	// failure it also has what may have been changed, and nothing else.
	Changes []Change
}

// Change is what a transfer does to one path. Making the parents of Root is none.
type Change struct {
	// Path is slash-separated and relative to [Transfer.Root], which itself is ".".
	Path string
	Kind ChangeKind
	Dir  bool
}

// ChangeKind is a kind of [Change].
type ChangeKind int

// The kinds of change.
const (
	Created ChangeKind = iota
	// Replaced is new contents, or a new target for a link.
	Replaced
	// Adjusted is another mode, owner or group for the same contents.
	Adjusted
	Removed
)

// Difference is a change that has yet to be made.
type Difference struct {
	Change
	// Attributes says how the mode, owner and group would change, as in "mode 0644 -> 0600".
	Attributes string

	// The rest describes what a Replaced file is now.

	// OldSize is -1 unless it is a regular file of known size.
	OldSize int64
	// Private is set if only its owner may read it, or if that is not known.
	Private bool
	// Old is its contents. It is nil if the file is Private or cannot be read, if
	// the transfer is Sensitive, and past [MaxShownFile] and [MaxShownTotal].
	Old []byte
}

// The most bytes that a comparison fetches of one file, and of all.
const (
	MaxShownFile  = 256 << 10
	MaxShownTotal = 4 << 20
)

// RejectedError means that validate_command has failed, so the old file stays. It is final.
type RejectedError struct{ Exit Exited }

func (e *RejectedError) Error() string { return "validate_command has rejected the new file" }

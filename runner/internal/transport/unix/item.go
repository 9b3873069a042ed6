package unix

import (
	"path"

	"tfprov/runner/internal/transport/files"
)

// presence is tp_look's letter for what a destination path holds.
type presence byte

const (
	absent      presence = '-'
	writableDir presence = 'w'
	lockedDir   presence = 'r'
	regular     presence = 'f'
	linked      presence = 'l'
	special     presence = 'o'
	// bareLink is a link that the upload does not follow.
	bareLink presence = 'k'
)

func (p presence) isDir() bool { return p == writableDir || p == lockedDir }

func (p presence) isFile() bool { return p == regular || p == linked }

// item is an entry of the source, and what the host has in its place.
type item struct {
	files.Entry
	// parent is nil for the directory that holds the root.
	parent *item
	// target is the path on the host.
	target string
	found  presence
	old    listing
	// oldHash is empty unless the host has a file that may be the same.
	oldHash string
	// same is set if the host's file already has the right contents.
	same bool
	// made is set for a directory that the upload has staged, and so gives its mode.
	made bool
}

func (it *item) isFile() bool { return !it.Dir && it.Link == "" }

// conflict says why the item cannot take the place of what the host has, or returns "".
func (it *item) conflict() string {
	switch {
	case it.found == absent:
		return ""
	case it.Dir && it.found == bareLink:
		return "is a directory in the source, but a link on the host, which follow_symlinks = false does not follow"
	case it.Dir && !it.found.isDir():
		return "is a directory in the source, but not on the host"
	case it.isFile() && it.found.isDir():
		return "is a directory on the host, but a file in the source"
	case it.Link != "" && it.found.isDir():
		return "is a directory on the host, but a link in the source"
	case it.Link != "" && it.found == special:
		return "is a special file on the host, but a link in the source"
	default:
		return ""
	}
}

// replacesFile reports whether the host has a file of known size in the item's place.
func (it *item) replacesFile() bool {
	return it.isFile() && it.found.isFile() && !it.same && it.old.isKnown()
}

func newItems(source *files.Source) []*item {
	items := make([]*item, len(source.Entries))
	dirs := map[string]*item{}
	for i, entry := range source.Entries {
		items[i] = &item{Entry: entry, parent: dirs[path.Dir(entry.Path)], found: absent, old: unknownListing}
		if entry.Dir {
			dirs[entry.Path] = items[i]
		}
	}
	items[0].parent = &item{Entry: files.Entry{Dir: true}, found: absent}
	return items
}

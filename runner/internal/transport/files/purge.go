package files

import (
	"path"
	"slices"
	"strings"

	"tfprov/runner/internal/transport"
)

// Found is something below the destination of an upload, reached through no link.
type Found struct {
	// Path is as in [Entry.Path].
	Path string
	// Dir is not set for a link to a directory.
	Dir bool
	// Spared is set for what must stay, with all that it holds, whatever the source has.
	Spared bool
}

// Surplus returns what purge removes, each directory after all that it holds. A
// directory stays if anything in it does.
func (s *Source) Surplus(found []Found) []transport.Change {
	stays := map[string]bool{}
	for _, entry := range s.Entries {
		stays[entry.Path] = true
	}
	spared := map[string]bool{}
	// A directory sorts before what it holds.
	found = slices.SortedFunc(slices.Values(found), func(a, b Found) int { return strings.Compare(a.Path, b.Path) })
	for _, f := range found {
		spared[f.Path] = f.Spared || spared[path.Dir(f.Path)] || s.Excludes(f.Path) || isOurs(f.Path)
	}
	var surplus []transport.Change
	for _, f := range slices.Backward(found) {
		if stays[f.Path] || spared[f.Path] {
			stays[path.Dir(f.Path)] = true
			continue
		}
		surplus = append(surplus, transport.Change{Path: f.Path, Kind: transport.Removed, Dir: f.Dir})
	}
	return surplus
}

// isOurs holds for run records, and for what transfers and logins have under way.
func isOurs(name string) bool {
	base := path.Base(name)
	return base == ".tfprov" || strings.HasPrefix(base, ".tfprov_") || strings.HasPrefix(base, ".tfprov-")
}

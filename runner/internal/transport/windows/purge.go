package windows

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"tfprov/runner/internal/transport"
)

// surplus returns what purge removes. The host has left out what the source
// lands on, since only it knows which names and links lead to the same file.
func (u *upload) surplus(found *findings) ([]transport.Change, error) {
	for _, name := range slices.Sorted(maps.Keys(found.unlisted)) {
		if !holdsOnTheWay(name, u.spares) {
			return nil, fmt.Errorf("purge cannot look into %s: %s; add it to exclude, or let the user read it", path.Join(u.Root, name), found.unlisted[name])
		}
	}
	for i, stray := range found.strays {
		spared := holdsOnTheWay(stray.Path, u.spares)
		if !spared && isAmbiguous(stray.Path) {
			u.warn(fmt.Sprintf("purge leaves %q, since Windows could take its name for another; remove it by hand", u.Root+"/"+stray.Path))
		}
		found.strays[i].Spared = spared || holdsOnTheWay(stray.Path, isAmbiguous)
	}
	return u.source.Surplus(found.strays), nil
}

// holdsOnTheWay reports whether a test holds for a path or for a folder above it.
func holdsOnTheWay(name string, test func(string) bool) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if test(name) {
			return true
		}
	}
	return false
}

// spares reports whether a path is excluded or tfprov's own, in any case of letters.
func (u *upload) spares(name string) bool {
	lower := strings.ToLower(name)
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(strings.ToLower(pattern), lower) }
	return u.source.Excludes(name) || slices.ContainsFunc(u.Exclude, matches) || path.Base(lower) == ".tfprov"
}

// isAmbiguous reports whether removing a path by its last name could remove
// something else. A name that is not valid UTF-16 arrives altered.
func isAmbiguous(name string) bool {
	return checkName(path.Base(name)) != nil || strings.ContainsRune(path.Base(name), utf8.RuneError)
}

// plainPatterns returns the patterns that are just paths, which the host need not enter.
func plainPatterns(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return strings.ContainsAny(pattern, `*?[{\`) })
}

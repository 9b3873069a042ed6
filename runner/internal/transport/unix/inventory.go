package unix

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// unseen stands for the contents of a directory that was not listed. No file has this name.
const unseen = "\x00unseen\x00"

// errSkippedTooMuch means that the host's shell took a pattern of exclude to match more than it does.
var errSkippedTooMuch = errors.New("the host left a directory out of its listing")

// inventory is what the folder of an upload with purge holds.
type inventory struct {
	// real is the folder's physical path.
	real string
	// found has paths as the source spells them, and onHost maps them to the host's spelling.
	found  []files.Found
	onHost map[string]string
	// letters holds tp_list's letter for each path.
	letters map[string]byte
}

// inventoryQuery returns the survey's command that lists the folder, less the directories that match.
func inventoryQuery(exclude []string) string {
	var patterns strings.Builder
	for _, pattern := range exclude {
		for _, plain := range expandBraces(pattern) {
			patterns.WriteString(strings.ReplaceAll(plain, "[^", "[!") + "//")
		}
	}
	return "tp_patterns=" + shell.Quote(patterns.String()) + "\n" + `[ ! -d "$tp_root" ] || tp_inventory "$tp_root"` + "\n"
}

// expandBraces returns patterns without alternatives, or none if there would be very many.
func expandBraces(pattern string) []string {
	const most = 64
	end := strings.IndexByte(pattern, '}')
	start := strings.LastIndexByte(pattern[:max(end, 0)], '{')
	if start < 0 {
		return []string{pattern}
	}
	var patterns []string
	for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
		more := expandBraces(pattern[:start] + choice + pattern[end+1:])
		patterns = append(patterns, more...)
		if len(more) == 0 || len(patterns) > most {
			return nil
		}
	}
	return patterns
}

var purgeRefusals = map[string]string{
	"home":   "it is the root or a home directory, or holds one; name a folder inside it",
	"closed": "this user cannot enter it; set sudo = true",
	"mounts": "the host does not show its mount points, which purge must not enter; mount /proc",
	"loop":   "where the source has a directory, it has a link back to itself or above; remove the link",
}

// readInventory takes in tp_inventory's answer for a folder that exists.
func readInventory(r *reply, root string, items []*item) (*inventory, error) {
	if r.has("refused") {
		return nil, transport.Final(fmt.Errorf("purge is refused for %s, since %s", root, purgeRefusals[r.get("refused").word(1)]))
	}
	v := &inventory{real: string(r.get("real").data), onHost: map[string]string{".": "."}, letters: map[string]byte{".": 'd'}}
	lines := strings.Split(string(r.get("found").data), "\x00")
	lines, rest := lines[:len(lines)-1], lines[len(lines)-1]
	if !r.has("listed") || rest != "" || !path.IsAbs(v.real) || slices.ContainsFunc(lines, isGarbled) {
		return nil, transport.Final(fmt.Errorf("the host's listing of %s is incomplete, so nothing was changed; run again", root))
	}
	spelling := newSpelling(items, lines)
	for _, line := range lines {
		v.add(line[0], spelling.ofSource(line[1:]), line[1:])
	}
	for _, it := range items[1:] {
		if it.found != absent && v.letters[path.Dir(it.Path)] == 'd' && v.letters[it.Path] == 0 {
			return nil, transport.Final(fmt.Errorf("the host has %s, but does not list it by that name, so purge might remove it; remove it from the host first", it.target))
		}
	}
	return v, nil
}

func isGarbled(line string) bool {
	return len(line) < 2 || path.Clean("/"+line[1:]) != "/"+line[1:] && line != "u."
}

func (v *inventory) add(letter byte, name, onHost string) {
	v.letters[name], v.onHost[name] = letter, onHost
	if name != "." {
		v.found = append(v.found, files.Found{Path: name, Dir: letter != 'f', Spared: letter == 's'})
	}
	if letter == 'x' || letter == 'u' {
		v.found = append(v.found, files.Found{Path: path.Join(name, unseen)})
	}
}

// surplus returns what purge removes, with the contents of each directory together, and before that directory.
func (v *inventory) surplus(source *files.Source) ([]transport.Change, error) {
	surplus := source.Surplus(v.found)
	for _, change := range surplus {
		dir := path.Dir(change.Path)
		switch {
		case path.Base(change.Path) != unseen:
		case v.letters[dir] == 'x':
			return nil, errSkippedTooMuch
		default:
			return nil, transport.Final(fmt.Errorf("purge cannot read %s; set sudo = true, or add it to exclude", path.Join(v.real, dir)))
		}
	}
	slices.SortStableFunc(surplus, func(a, b transport.Change) int {
		dirA, _ := path.Split(a.Path)
		dirB, _ := path.Split(b.Path)
		return strings.Compare(dirB, dirA)
	})
	return surplus, nil
}

// spelling maps the names of a disk that ignores case or Unicode form to those
// of the source. Such a disk has a path of the source, yet lists another.
type spelling struct {
	// unlisted maps the folded form of each such path to the path.
	unlisted map[string]string
	inSource map[string]bool
}

func newSpelling(items []*item, lines []string) spelling {
	listed := map[string]bool{}
	for _, line := range lines {
		listed[line[1:]] = true
	}
	s := spelling{unlisted: map[string]string{}, inSource: map[string]bool{}}
	for _, it := range items[1:] {
		s.inSource[it.Path] = true
		if it.found != absent && !listed[it.Path] {
			s.unlisted[fold(it.Path)] = it.Path
		}
	}
	return s
}

func (s spelling) ofSource(name string) string {
	if len(s.unlisted) == 0 || name == "." {
		return name
	}
	name = path.Join(s.ofSource(path.Dir(name)), path.Base(name))
	if s.inSource[name] {
		return name
	}
	return cmp.Or(s.unlisted[fold(name)], name)
}

// fold drops the case and Unicode form of a path's last part.
func fold(name string) string {
	dir, base := path.Split(name)
	return dir + norm.NFD.String(cases.Fold().String(norm.NFD.String(base)))
}

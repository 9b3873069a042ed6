package unix

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// listLength is how many paths go on one command line, far below any ARG_MAX.
const listLength = 100

// survey is the state of an upload's destination.
type survey struct {
	// items starts with the root, and has each directory before what it holds.
	items []*item
	// user and groups are the numeric IDs that the upload runs with.
	user   string
	groups []string
	// exact is set if dd can take part of a pipe without reading ahead.
	exact bool
	// mounted holds the base names of all that is bind-mounted on the host.
	mounted map[string]bool
	// mountsHidden is set if the user cannot see the mounts of other users' processes.
	mountsHidden bool
}

// mayBeMounted reports whether a bind mount may show the host's file. Links and
// mounts give a file many paths but one base name, so only that is compared: a
// namesake is merely written in place.
func (s *survey) mayBeMounted(it *item) bool {
	return s.mountsHidden || s.mounted[path.Base(it.target)]
}

// missing counts the items that the host lacks.
func (s *survey) missing() int {
	count := 0
	for _, it := range s.items {
		if it.found == absent {
			count++
		}
	}
	return count
}

func (h *host) survey(ctx context.Context, t *transport.Transfer, source *files.Source) (*survey, error) {
	layout := files.Layout{Name: source.Name, SourceIsDir: source.IsDir(), Contents: source.Contents, Destination: t.Destination}
	// Both layouts are sent, to spare the round trip that would choose between them.
	roots := [2]string{t.Root, t.Root}
	if t.Root == "" {
		roots[0], _, _ = layout.Root()
		layout.DestinationIsDir = true
		roots[1], _, _ = layout.Root()
	}
	s := &survey{items: newItems(source)}
	sorted := slices.SortedFunc(slices.Values(s.items[1:]), func(a, b *item) int { return strings.Compare(a.Path, b.Path) })

	var b strings.Builder
	fmt.Fprintf(&b, "%sif [ -d %s ]; then tp_say inside; r=%s p=%s; else r=%s p=%s; fi\n", surveyProgram, shell.Path(t.Destination),
		shell.Path(roots[1]), shell.Path(parentOf(roots[1])), shell.Path(roots[0]), shell.Path(parentOf(roots[0])))
	b.WriteString(`tp_look "$p"; tp_look "$r"` + "\n" + `if [ -d "$r" ]; then :` + "\n")
	groups := [][]*item{{s.items[0].parent}, {s.items[0]}}
	for group := range slices.Chunk(sorted, listLength) {
		groups = append(groups, group)
		b.WriteString("tp_look")
		for _, it := range group {
			b.WriteString(` "$r"/` + shell.Quote(it.Path))
		}
		b.WriteString("\n")
	}
	b.WriteString("fi\n" + `[ ! -e "$r" ] || tp_mounts` + "\n")
	if len(s.items) > 2 {
		b.WriteString("tp_abilities")
	} else {
		b.WriteString(`[ ! -e "$r" ] || tp_abilities`)
	}
	r, err := h.job(ctx, &task{body: b.String(), sudo: t.Sudo, guarded: true})
	if err != nil {
		return nil, err
	}
	if t.Root == "" {
		layout.DestinationIsDir = r.has("inside")
		root, warning, err := layout.Root()
		if err != nil {
			return nil, transport.Final(err)
		}
		if t.Root = root; warning != "" {
			t.Warn(warning)
		}
	}
	s.read(r, groups)
	return s, s.place(t.Root)
}

// parentOf is path.Dir without the cleaning, which is wrong across links.
func parentOf(name string) string {
	switch i := strings.LastIndexByte(name, '/'); i {
	case -1:
		return "."
	case 0:
		return "/"
	default:
		return name[:i]
	}
}

// read takes in tp_look's answers, one for each group. ls sorts as the groups are sorted.
func (s *survey) read(r *reply, groups [][]*item) {
	var present []*item
	for _, p := range r.parts {
		switch p.word(0) {
		case "kinds":
			if present = nil; len(groups) == 0 || len(p.data) != len(groups[0]) {
				return
			}
			for i, it := range groups[0] {
				if it.found = presence(p.data[i]); it.found == regular || it.found == linked {
					present = append(present, it)
				}
			}
			groups = groups[1:]
		case "files":
			lines := listingLine.FindAllString(string(p.data), -1)
			for i, it := range present {
				// A file that cannot be judged is written in place, which loses nothing.
				if it.old = (listing{size: -1, marked: true}); len(lines) == len(present) {
					it.old = parseListing(lines[i])
				}
			}
		case "ids":
			if ids := strings.Fields(string(p.data)); len(ids) > 0 {
				s.user, s.groups = ids[0], ids[1:]
			}
		case "exact":
			s.exact = true
		case "mounts":
			s.mounted = parseMounts(string(p.data))
		case "hidden":
			s.mountsHidden = true
		}
	}
}

// place gives each item its path, and refuses a file in a directory's place or the reverse.
func (s *survey) place(root string) error {
	s.items[0].parent.target = parentOf(root)
	for _, it := range s.items {
		if it.target = root; it.Path != "." {
			it.target = strings.TrimSuffix(root, "/") + "/" + it.Path
		}
		if it.found != absent && it.found.isDir() != it.Dir {
			what := "is a directory on the host, but a file in the source"
			if it.Dir {
				what = "is a directory in the source, but not on the host"
			}
			return transport.Final(errors.New(it.target + " " + what + "; remove it or choose another destination"))
		}
	}
	return nil
}

// mountEscapes undoes the kernel's escapes in a path.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMounts returns the base names of the paths that tp_mounts prints.
func parseMounts(text string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		names[path.Base(mountEscapes.Replace(line))] = true
	}
	return names
}

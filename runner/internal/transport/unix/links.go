package unix

import (
	"fmt"
	"slices"
	"strings"

	"tfprov/runner/internal/shell"
)

// linkQueries returns the survey's commands that read the host's links, where the source has links too.
func (s *survey) linkQueries() string {
	withOwner := flag(s.wanted.file.Owner != "" || s.wanted.file.Group != "")
	var b strings.Builder
	for _, it := range s.links() {
		fmt.Fprintf(&b, "tp_read_link %s '%s'\n", s.word(it), withOwner)
	}
	return b.String()
}

func (s *survey) links() []*item {
	return slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return it.Link == "" })
}

func (s *survey) readLinks(r *reply) {
	links := s.links()
	var it *item
	for _, p := range r.parts {
		switch {
		case p.word(0) == "link" && len(links) > 0:
			it, links = links[0], links[1:]
			it.same = it.found == bareLink && string(p.data) == it.Link+"\n"
		case p.word(0) == "link-owner" && it != nil:
			it.old = parseListing(string(p.data))
		}
	}
}

// addLink makes a link under a hidden name, for a rename to put it in place.
func (b *batch) addLink(it *item) {
	if it.same {
		lacks := b.survey.wanted.lacking(it)
		b.ownersInPlace.add(chownLink(lacks.owner, lacks.group), shell.Path(it.target))
		return
	}
	staged := b.stagedLink(it)
	fmt.Fprintf(&b.writes, "ln -s -- %s %s || tp_full\n", shell.Quote(it.Link), staged)
	b.owners.add(chownLink(b.file.Owner, b.file.Group), staged)
}

func (b *batch) stagedLink(it *item) string {
	ups := strings.Count(it.Link, "..")
	if it.found != regular || ups == 0 {
		return b.renamed(it)
	}
	// mv refuses to replace a file with a link to it, as "../NAME" is while staged.
	dir := fmt.Sprintf("%s/.tfprov_%d%s", b.stage(it.parent), b.count, strings.Repeat("/d", ups))
	b.mkdirs.add("mkdir -p", dir)
	return b.renamedFrom(dir, it)
}

func chownLink(owner, group string) string {
	return strings.Replace(chown(owner, group), " -- ", " -h -- ", 1)
}

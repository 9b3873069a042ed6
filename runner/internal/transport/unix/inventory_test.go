package unix

import (
	"slices"
	"strings"
	"testing"

	"tfprov/runner/internal/transport/files"
)

// surplusOf returns what purge removes from a host that has each path of the source, and gives this answer.
func surplusOf(answer string, paths ...string) ([]string, error) {
	source := &files.Source{Entries: []files.Entry{{Path: ".", Dir: true}}}
	for _, name := range paths {
		source.Entries = append(source.Entries, files.Entry{Path: strings.TrimSuffix(name, "/"), Dir: strings.HasSuffix(name, "/")})
	}
	s := &survey{items: newItems(source)}
	for _, it := range s.items {
		it.found = regular
	}
	err := s.findSurplus(parseReply("<real>/app<found>"+strings.ReplaceAll(answer, ";", "\x00")), source)
	var surplus []string
	for _, change := range s.surplus {
		surplus = append(surplus, s.inventory.onHost[change.Path])
	}
	return surplus, err
}

func TestPurgeOnADiskThatFoldsNames(t *testing.T) {
	got, err := surplusOf("freadme;ddocs;fdocs/e\u0301;fdocs/old;<listed>", "README", "Docs/", "Docs/\u00c9")
	if err != nil || !slices.Equal(got, []string{"docs/old"}) {
		t.Errorf("got %q and %v", got, err)
	}
	got, err = surplusOf("freadme;fREADME;<listed>", "README")
	if err != nil || !slices.Equal(got, []string{"readme"}) {
		t.Errorf("where case counts: got %q and %v", got, err)
	}
}

func TestPurgeTrustsNoDoubtfulListing(t *testing.T) {
	for _, answer := range []string{"fa;fold;", "fa;fol<listed>", "fa;f../old;<listed>", "fa;;<listed>", "fa.;<listed>"} {
		if got, err := surplusOf(answer, "a"); err == nil {
			t.Errorf("%s gave %q", answer, got)
		}
	}
}

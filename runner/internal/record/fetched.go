package record

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tfprov/hclspec/plan"
)

// mostFetched bounds [Step.Fetched], since the record is written after every step.
const mostFetched = 100

// HashFetched returns [Step.Fetched] for the local paths that a download delivered.
func (r *Record) HashFetched(file *plan.File, paths []string) []string {
	var names []string
	for _, each := range paths {
		if name, err := filepath.Rel(file.Destination, each); err == nil {
			names = append(names, filepath.ToSlash(name))
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	var hashes []string
	for _, name := range names[:min(len(names), mostFetched)] {
		hashes = append(hashes, r.shortHash(name))
	}
	return hashes
}

// FetchedTo returns the local root of a recorded download if that was its
// destination itself, which a repeat would otherwise take for the folder to go in.
func (r *Record) FetchedTo(file *plan.File, entry Step) string {
	if slices.Contains(entry.Fetched, r.shortHash(".")) {
		return filepath.Clean(file.Destination)
	}
	return ""
}

// stillHere reports whether this machine has what a recorded download delivered.
func (r *Record) stillHere(file *plan.File, entry Step) bool {
	if entry.Fetched == nil {
		return SeemsFetched(file)
	}
	if _, err := os.Stat(file.Destination); err != nil {
		return false
	}
	missing := map[string]bool{}
	for _, hash := range entry.Fetched {
		missing[hash] = true
	}
	delete(missing, r.shortHash("."))
	r.tickOff(file.Destination, ".", missing)
	return len(missing) == 0
}

// tickOff removes from missing what lies in a folder of the destination.
func (r *Record) tickOff(destination, folder string, missing map[string]bool) {
	entries, _ := os.ReadDir(filepath.Join(destination, folder))
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		hash := r.shortHash(name)
		if !missing[hash] {
			continue
		}
		delete(missing, hash)
		if !entry.Type().IsRegular() {
			r.tickOff(destination, name, missing)
		}
	}
}

// SeemsFetched judges the destination of a download whose paths are not known.
func SeemsFetched(file *plan.File) bool {
	info, err := os.Stat(file.Destination)
	return err == nil && (!info.IsDir() || seemsFetchedInto(file))
}

func seemsFetchedInto(file *plan.File) bool {
	name := file.Source[strings.LastIndexAny(file.Source, `/\`)+1:]
	if name != "" {
		if _, err := os.Stat(filepath.Join(file.Destination, name)); err == nil {
			return true
		}
		destination := filepath.ToSlash(file.Destination)
		if strings.HasSuffix(destination, "/") || path.Base(destination) == "." {
			return false
		}
	}
	// The folder itself may be the copy.
	entries, _ := os.ReadDir(file.Destination)
	return len(entries) > 0
}

package step

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
)

// mostNamed is how many of the paths that purge has removed are named.
const mostNamed = 20

// tellRemoved names what an upload has removed, less what lay in a folder that went too.
func tellRemoved(t try, job *transport.Transfer) {
	removed := map[string]bool{}
	for _, change := range job.Changes {
		if change.Kind == transport.Removed && !t.step.SuppressOutput {
			removed[change.Path] = true
		}
	}
	tops := slices.DeleteFunc(slices.Sorted(maps.Keys(removed)), func(name string) bool { return removed[path.Dir(name)] })
	for _, name := range tops[:min(len(tops), mostNamed)] {
		t.report.Notice(fmt.Sprintf("Removed %q", path.Join(job.Root, name)))
	}
	if len(tops) > mostNamed {
		t.report.Notice(fmt.Sprintf("Removed %d more", len(tops)-mostNamed))
	}
}

// count sums up what the tries of a transfer have changed, each path once.
func count(changes []transport.Change) *event.FileChanges {
	var sum event.FileChanges
	seen := map[string]bool{}
	for _, change := range changes {
		switch {
		case seen[change.Path]:
		case change.Dir && change.Kind == transport.Removed:
			sum.FoldersRemoved++
		case change.Dir:
			sum.FoldersMade++
		case change.Kind == transport.Removed:
			sum.Removed++
		case change.Kind == transport.Adjusted:
			sum.Adjusted++
		default:
			sum.Written++
		}
		seen[change.Path] = true
	}
	return &sum
}

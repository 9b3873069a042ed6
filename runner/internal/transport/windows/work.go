package windows

import (
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// work is what an upload has to do, in the order in which the host does it.
type work struct {
	entries []files.Entry
	// differences has one element for each entry, and then the removals.
	differences []transport.Difference
	// surveyed is set if the differences are known. Otherwise they are the most that can happen.
	surveyed bool
}

func unsurveyed(entries []files.Entry) *work {
	w := &work{}
	for _, e := range entries {
		kind := transport.Replaced
		if e.Dir {
			kind = transport.Created
		}
		w.add(e, kind, -1)
	}
	return w
}

func (w *work) add(e files.Entry, kind transport.ChangeKind, oldSize int64) {
	change := transport.Change{Path: e.Path, Kind: kind, Dir: e.Dir}
	w.entries = append(w.entries, e)
	w.differences = append(w.differences, transport.Difference{Change: change, OldSize: oldSize})
}

// surplus returns the paths to remove.
func (w *work) surplus() (paths []string) {
	for _, d := range w.differences[len(w.entries):] {
		paths = append(paths, d.Path)
	}
	return paths
}

// changes returns what a command has changed, or may have.
func (w *work) changes(got receipt) (changes []transport.Change) {
	reached := got.handled
	switch {
	case got.lost && got.complete:
		reached = len(w.differences)
	case got.lost:
		reached = got.whole
	}
	for i, d := range w.differences[:min(reached, len(w.differences))] {
		var outcome string
		if i < len(got.outcomes) {
			outcome = got.outcomes[i]
		}
		switch outcome {
		case "same":
			continue
		case "created":
			d.Kind = transport.Created
		}
		changes = append(changes, d.Change)
	}
	return changes
}

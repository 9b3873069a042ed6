package step

import (
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
)

// count sums up what the tries of a transfer have changed, each path once.
func count(changes []transport.Change) *event.FileChanges {
	var sum event.FileChanges
	seen := map[string]bool{}
	for _, change := range changes {
		switch {
		case seen[change.Path]:
		case change.Dir:
			sum.Folders++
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

package record

import (
	"fmt"

	"tfprov/hclspec/plan"
)

// ID tells a step from the others of its instance, wherever it stands among them.
type ID string

// Identify returns an ID for each step: its name, or else its kind and its
// arguments as shown. Steps that are alike in these are numbered.
func Identify(steps []*plan.Step) []ID {
	ids := make([]ID, len(steps))
	seen := map[string]int{}
	for i, step := range steps {
		label := fmt.Sprintf("name %q", step.Name)
		if step.Name == "" {
			label = fmt.Sprintf("%s %q", step.Kind, step.Arguments)
		}
		ids[i] = ID(fmt.Sprintf("%s %d", label, seen[label]))
		seen[label]++
	}
	return ids
}

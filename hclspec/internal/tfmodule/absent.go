package tfmodule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// rightlyEmpty reports whether a count or for_each on the way to a resource
// asks for no instances.
func (r *Root) rightlyEmpty(a inputs.Address) bool {
	empty := func(m *module, block id, key inputs.Key) bool {
		d := m.config().declared[block]
		if d == nil || key.Kind != inputs.NoKey {
			return false
		}
		keys, diags := m.keys(block, d, hcl.Range{})
		return len(keys) == 0 && !diags.HasErrors()
	}
	m := r.top
	for _, step := range a.Module {
		if empty(m, id{call, step.Name}, step.Key) {
			return true
		}
		m = m.child(step)
	}
	return empty(m, id{resource, a.Resource}, a.Key)
}

// absent explains why an address selects nothing in state.
func (r *Root) absent(a inputs.Address, state *inputs.State, at hcl.Range) hcl.Diagnostics {
	for range matches(state, unkeyed(a)) {
		return r.unknown(a, state, at) // only a key is wrong
	}
	m := r.top
	for _, step := range a.Module {
		if m.config().declared[id{call, step.Name}] == nil {
			return r.unknown(a, state, at)
		}
		m = m.child(step)
	}
	switch c := m.config(); {
	case c.diags.HasErrors():
		return slices.Clone(c.diags)
	case a.Resource == "" || c.declared[id{resource, a.Resource}] != nil:
		return r.missing(a.String(), at)
	}
	return r.unknown(a, state, at)
}

func unkeyed(a inputs.Address) inputs.Address {
	path := make(inputs.Path, len(a.Module))
	for i, step := range a.Module {
		path[i].Name = step.Name
	}
	return inputs.Address{Module: path, Resource: a.Resource}
}

const maxNear = 5

func (r *Root) unknown(a inputs.Address, state *inputs.State, at hcl.Range) hcl.Diagnostics {
	hint := fmt.Sprintf("The state of workspace %q is empty. Apply the configuration first, or check the folder and the workspace.", r.workspace())
	if near := nearest(a, state); len(near) > 0 {
		hint = "The nearest addresses are:\n  " + strings.Join(near, "\n  ")
	}
	return diag.Error(at, "Unknown address", "%s is not in state. %s", a, hint)
}

// nearest returns the addresses in state that are most like a, at its level of detail.
func nearest(a inputs.Address, state *inputs.State) []string {
	given := a.String()
	distances := map[string]int{}
	consider := func(candidate inputs.Address) {
		text := candidate.String()
		if _, seen := distances[text]; !seen && text != "" {
			distances[text] = levenshtein.Distance(given[:min(len(given), 200)], text, nil)
			if a.Resource != "" && a.Resource == candidate.Resource {
				distances[text] -= 1000 // a forgotten module or a wrong key
			}
		}
	}
	for stored, instance := range matches(state, inputs.Address{}) {
		switch {
		case a.Resource == "" && len(stored.Module) > 0:
			consider(inputs.Address{Module: stored.Module})
		case a.Key.Kind != inputs.NoKey:
			consider(inputs.Address{Module: stored.Module, Resource: stored.Resource, Key: instance.Key})
		default:
			consider(stored.Address)
		}
	}
	near := make([]string, 0, len(distances))
	for text := range distances {
		near = append(near, text)
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b)) })
	return near[:min(len(near), maxNear)]
}

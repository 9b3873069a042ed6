package tfmodule

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// resourceValue returns a resource or data source from state. It needs the
// declaration only to learn that a resource rightly has no instances.
func (m *module) resourceValue(name string, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	block := id{resource, name}
	return m.memo(name, at, func() (cty.Value, hcl.Diagnostics) {
		state, diags := m.root.state()
		if state != nil {
			if stored := state.Resource(m.path, name); stored != nil {
				if v, ok := shape(stored, m.config().declared[block]); ok {
					return m.root.announce(v), nil
				}
			}
		}
		if c := m.config(); len(c.declared) == 0 && !c.diags.HasErrors() {
			if state == nil {
				return cty.DynamicVal, diags
			}
			return cty.DynamicVal, m.root.unknown(inputs.Address{Module: m.path, Resource: name}, state, at)
		}
		d, undeclared := m.find(block, at)
		if d == nil {
			return cty.DynamicVal, undeclared
		}
		if state == nil {
			return cty.DynamicVal, diags
		}
		keys, diags := m.keys(block, d, at)
		if len(keys) > 0 {
			diags = m.root.missing(m.path.Prefix()+name, at)
		}
		return gather(d.keyKind(), nil), diags
	})
}

// shape follows the declaration, if there is one, where it has gained or lost
// count since the apply. It reports false if no instance is left.
func shape(stored *inputs.Resource, d *declaration) (cty.Value, bool) {
	kind := stored.Instances[len(stored.Instances)-1].Key.Kind
	if d != nil {
		kind = d.keyKind()
	}
	values := make(map[inputs.Key]cty.Value, len(stored.Instances))
	for _, instance := range stored.Instances {
		key := instance.Key
		if kind != inputs.EachKey && key.Kind != inputs.EachKey && key.Index == 0 {
			key.Kind = kind
		}
		if key.Kind == kind && key.Index <= maxCount {
			values[key] = instance.Value()
		}
	}
	return gather(kind, values), len(values) > 0
}

func (r *Root) missing(address string, at hcl.Range) hcl.Diagnostics {
	return diag.Error(at, "Resource is not in state",
		"%s is declared, but is not in the state of workspace %q. Apply the configuration first, or check the workspace and the variables.",
		address, r.workspace())
}

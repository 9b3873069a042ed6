package tfmodule

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// maxCount bounds count, and an index in state.
const maxCount = 100_000

func (d *declaration) keyKind() inputs.KeyKind {
	switch {
	case d.args["for_each"] != nil:
		return inputs.EachKey
	case d.args["count"] != nil:
		return inputs.CountKey
	}
	return inputs.NoKey
}

// keys returns the instances that the configuration asks for.
func (m *module) keys(block id, d *declaration, at hcl.Range) ([]inputs.Key, hcl.Diagnostics) {
	var keys []inputs.Key
	switch d.keyKind() {
	case inputs.NoKey:
		return []inputs.Key{{}}, nil
	case inputs.CountKey:
		v, diags := m.count(block, d.args["count"].Expr, at)
		if diags.HasErrors() {
			return nil, diags
		}
		n, _ := inputs.KeyOf(v)
		for i := range n.Index {
			keys = append(keys, inputs.Key{Kind: inputs.CountKey, Index: i})
		}
	case inputs.EachKey:
		v, diags := m.forEach(block, d.args["for_each"].Expr, at)
		if diags.HasErrors() {
			return nil, diags
		}
		for name := range v.Elements() {
			keys = append(keys, inputs.Key{Kind: inputs.EachKey, Name: name.AsString()})
		}
	}
	return keys, nil
}

func (m *module) count(block id, expr hcl.Expression, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	return m.memo(block.String()+" (count)", at, func() (cty.Value, hcl.Diagnostics) {
		v, diags := m.eval(expr)
		if diags.HasErrors() {
			return v, diags
		}
		v, _ = v.Unmark()
		if v, err := convert.Convert(v, cty.Number); err == nil {
			if n, ok := inputs.KeyOf(v); ok && n.Index <= maxCount {
				return v, nil
			}
		}
		return v, diag.Error(expr.Range(), "Invalid count", "The count must be a whole number from 0 to %d.", maxCount)
	})
}

// forEach returns an object of each.value by each.key.
func (m *module) forEach(block id, expr hcl.Expression, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	return m.memo(block.String()+" (for_each)", at, func() (cty.Value, hcl.Diagnostics) {
		v, diags := m.eval(expr)
		if diags.HasErrors() {
			return v, diags
		}
		invalid := diag.Error(expr.Range(), "Invalid for_each", "The value must be a map, or a set of strings.")
		v, marks := v.Unmark()
		if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
			return v, invalid
		}
		values := map[string]cty.Value{}
		for key, element := range v.Elements() {
			if !v.Type().IsMapType() && !v.Type().IsObjectType() {
				key, _ = element.Unmark() // a set from state arrives as a tuple
			}
			name, ok := inputs.KeyOf(key)
			if !ok || name.Kind != inputs.EachKey {
				return v, invalid
			}
			values[name.Name] = element.WithMarks(marks)
		}
		return cty.ObjectVal(values), nil
	})
}

func (m *module) eachValue(block id, key inputs.Key, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	d, diags := m.find(block, at)
	if d == nil {
		return cty.DynamicVal, diags
	}
	all := cty.EmptyObjectVal
	if arg := d.args["for_each"]; arg != nil {
		if all, diags = m.forEach(block, arg.Expr, at); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	if !all.Type().HasAttribute(key.Name) {
		return cty.DynamicVal, diag.Error(at, "Instance is not in the configuration",
			"%s%s%s is in state, but its for_each has no such key now, so each.value is not known. Give the -var and -var-file options of the apply, or apply the change.",
			m.path.Prefix(), block, key)
	}
	return all.GetAttr(key.Name), nil
}

// gather shapes instances as a reference sees them: a tuple for count, with
// null in any gap, and an object for for_each.
func gather(kind inputs.KeyKind, values map[inputs.Key]cty.Value) cty.Value {
	switch kind {
	case inputs.CountKey:
		var elements []cty.Value
		for key, v := range values {
			for len(elements) <= key.Index {
				elements = append(elements, cty.NullVal(cty.DynamicPseudoType))
			}
			elements[key.Index] = v
		}
		return cty.TupleVal(elements)
	case inputs.EachKey:
		attributes := make(map[string]cty.Value, len(values))
		for key, v := range values {
			attributes[key.Name] = v
		}
		return cty.ObjectVal(attributes)
	}
	return values[inputs.Key{}]
}

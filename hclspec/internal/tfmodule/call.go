package tfmodule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
)

// A want is what one reference reads of a module call.
type want struct {
	key    inputs.Key // none stands for every instance
	output string     // empty stands for every output
}

func (w want) String() string { return w.key.String() + "." + cmp.Or(w.output, "*") }

// wantOf reads the steps that follow module.NAME.
func wantOf(steps hcl.Traversal, kind inputs.KeyKind) want {
	var w want
	if len(steps) == 0 {
		return w
	}
	switch step := steps[0].(type) {
	case hcl.TraverseSplat:
		if kind == inputs.EachKey {
			return w
		}
		return want{output: stepName(steps, 1)}
	case hcl.TraverseIndex:
		w.key, _ = inputs.KeyOf(step.Key)
	case hcl.TraverseAttr:
		w.key = inputs.Key{Kind: inputs.EachKey, Name: step.Name}
	}
	if kind == inputs.NoKey {
		return want{output: w.key.Name}
	}
	if w.key.Kind != kind {
		w.key = inputs.Key{} // HCL converts the key, or refuses it
	}
	w.output = stepName(steps, 1)
	return w
}

// callValue returns module.NAME with only the outputs that refs read.
func (m *module) callValue(name string, refs []hcl.Traversal, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	block := id{call, name}
	d, diags := m.find(block, at)
	if d == nil {
		return cty.DynamicVal, diags
	}
	var wants []want
	var labels []string
	for _, ref := range refs {
		if ref.RootName() != "module" || stepName(ref, 1) != name {
			continue
		}
		if w := wantOf(ref[2:], d.keyKind()); !slices.Contains(wants, w) {
			wants, labels = append(wants, w), append(labels, block.String()+w.String())
		}
	}
	return m.memo(strings.Join(labels, " and "), at, func() (cty.Value, hcl.Diagnostics) {
		keys, diags := m.keys(block, d, at)
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		values := make(map[inputs.Key]cty.Value, len(keys))
		for _, key := range keys {
			if values[key], diags = m.child(inputs.Step{Name: name, Key: key}).outputs(wants, at); diags.HasErrors() {
				return cty.DynamicVal, diags
			}
		}
		return gather(d.keyKind(), values), nil
	})
}

func (m *module) outputs(wants []want, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	values := map[string]cty.Value{}
	var diags hcl.Diagnostics
	for _, w := range wants {
		if w.key.Kind != inputs.NoKey && w.key != m.step().Key {
			continue
		}
		names := []string{w.output}
		if w.output == "" {
			names, diags = m.config().names(Output), diag.Merge(diags, m.config().diags)
		}
		for _, name := range names {
			v, more := m.value(id{Output, name}, at, m.output)
			values[name], diags = v, diag.Merge(diags, more)
		}
	}
	return cty.ObjectVal(values), diags
}

func (m *module) output(d *declaration) (cty.Value, hcl.Diagnostics) {
	arg := d.args["value"]
	if arg == nil {
		return cty.DynamicVal, diag.Error(d.at, "Missing required argument", `An output needs a "value".`)
	}
	v, diags := m.eval(arg.Expr)
	if diags.HasErrors() {
		return v, diags
	}
	ty, defaults, diags := d.declaredType()
	if diags.HasErrors() {
		return v, diags
	}
	v, err := funcs.Convert(v, orAny(ty), defaults)
	if err != nil {
		return v, diag.Error(arg.Expr.Range(), "Invalid output value", "The value does not fit the output's type.")
	}
	if d.isSecret() {
		v = m.root.announce(v.Mark(funcs.Sensitive))
	}
	return v, nil
}

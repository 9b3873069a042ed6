package eval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// callValue returns module.NAME with only the outputs that are read.
func (m *terraformModule) callValue(u *use) result {
	d, diags := m.files.Find(tfmodule.Call, u.name(), u.at)
	if d == nil {
		return failed(diags)
	}
	var parts []tfmodule.Part
	var labels []string
	for _, path := range u.paths {
		if part := tfmodule.PartOf(path, d.KeyKind()); !slices.Contains(parts, part) {
			parts = append(parts, part)
			labels = append(labels, d.String()+part.Key.String()+"."+cmp.Or(part.Name, "*"))
		}
	}
	return m.once(strings.Join(labels, " and "), u.at, func() result {
		keys, all := m.keys(d, u.at)
		if !all.value.IsKnown() {
			return unknown.with(all)
		}
		values := make(map[inputs.Key]cty.Value, len(keys))
		for _, key := range keys {
			r := m.child(inputs.Step{Name: u.name(), Key: key}).outputs(parts, u.at)
			if r.failed() {
				return r
			}
			values[key] = r.value
		}
		return result{value: gather(d.KeyKind(), values)}
	})
}

func (m *terraformModule) outputs(parts []tfmodule.Part, at hcl.Range) result {
	values := map[string]cty.Value{}
	var problems result
	for _, part := range parts {
		if part.Key.Kind != inputs.NoKey && part.Key != m.call.key {
			continue
		}
		names := []string{part.Name}
		if part.Name == "" {
			names, problems = m.files.Names(tfmodule.Output), problems.with(result{diags: m.files.Unread()})
		}
		for _, name := range names {
			r := m.output(name, at)
			values[name], problems = r.value, problems.with(r)
		}
	}
	return result{value: cty.ObjectVal(values)}.with(problems)
}

func (m *terraformModule) output(name string, at hcl.Range) result {
	return m.once("output."+name, at, func() result {
		v, diags := m.typed(tfmodule.Output, name, at)
		if diags.HasErrors() {
			return failed(diags)
		}
		arg := m.files.Declared(tfmodule.Output, name).Args["value"]
		if arg == nil {
			return failed(diag.Error(v.DeclRange, "Missing required argument", `An output needs a "value".`))
		}
		r := m.scope().evaluate(arg.Expr)
		value, err := v.Convert(r.value)
		if err != nil {
			return failed(diag.Error(arg.Expr.Range(), "Invalid output value", "The value does not fit the output's type."))
		}
		if v.Sensitive {
			value = value.Mark(funcs.Sensitive)
			m.evaluator.Tracker.Add(value)
		}
		return result{value: value}.with(r)
	})
}

package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// A terraformModule is a module whose declarations are in .tf files.
type terraformModule struct {
	module
	source *Stored
	files  *tfmodule.Module
	// call is the instance of a module block that this is. It is nil for the root module.
	call     *Instance
	path     inputs.Path
	children map[inputs.Step]*terraformModule
}

func newTerraformModule(e *Evaluator, source *Stored, files *tfmodule.Module, call *Instance) *terraformModule {
	m := &terraformModule{source: source, files: files, call: call}
	if call != nil {
		m.path = append(slices.Clone(call.module.path), inputs.Step{Name: call.name, Key: call.key})
	}
	m.module = module{evaluator: e, address: inputs.Address{Module: m.path}.String(), config: source.noConfig, names: m.value, terraform: m}
	return m
}

func (m *terraformModule) child(step inputs.Step) *terraformModule {
	if m.children == nil {
		m.children = map[inputs.Step]*terraformModule{}
	}
	if m.children[step] == nil {
		call := &Instance{module: m, kind: tfmodule.Call, name: step.Name, key: step.Key}
		m.children[step] = newTerraformModule(m.evaluator, m.source, m.files.Child(step.Name), call)
	}
	return m.children[step]
}

func (m *terraformModule) called(d *tfmodule.Declaration, key inputs.Key) *terraformModule {
	return m.child(inputs.Step{Name: d.Name(), Key: key})
}

func (m *terraformModule) at(path inputs.Path) *terraformModule {
	for _, step := range path {
		m = m.child(step)
	}
	return m
}

func (m *terraformModule) value(s *Scope, u *use) result {
	switch u.root() {
	case "self":
		return failed(noValueHere(u))
	case "var":
		return m.variable(u)
	case "local":
		d, diags := m.files.Find(tfmodule.Local, u.name(), u.at)
		if d == nil {
			return failed(diags)
		}
		return s.local(d.Args["value"], u.at)
	case "module":
		return m.callValue(u)
	case "ephemeral":
		return failed(ephemeral(u))
	}
	return m.resource(strings.TrimPrefix(u.String(), "resource."), u)
}

func ephemeral(u *use) hcl.Diagnostics {
	return diag.Error(u.at, "Ephemeral resource is not available",
		"%s exists only while Terraform runs, and is not in state. Pass the value in a variable instead.", u)
}

// typed finds a variable or an output.
func (m *terraformModule) typed(kind tfmodule.Kind, name string, at hcl.Range) (*config.Variable, hcl.Diagnostics) {
	d, diags := m.files.Find(kind, name, at)
	if d == nil {
		return nil, diags
	}
	return d.Variable()
}

func (m *terraformModule) variable(u *use) result {
	v, diags := m.typed(tfmodule.Variable, u.name(), u.at)
	switch {
	case diags.HasErrors():
		return failed(diags)
	case m.call == nil:
		return m.scope().variable(v, u.at, m.source.rootInput)
	}
	return m.scope().variable(v, u.at, m.argument)
}

// argument evaluates what the module block gives a variable.
func (m *terraformModule) argument(v *config.Variable) (g given) {
	if arg := m.call.module.files.Declared(tfmodule.Call, m.call.name).Input(v.Name); arg != nil {
		g = given{m.call.TerraformScope().evaluate(arg.Expr), "the module block", arg.Expr.Range().Ptr()}
	}
	return g.orDefault(v, func() hcl.Diagnostics {
		return diag.Error(v.DeclRange, "No value for required variable", "var.%s in %s has no value and no default. Set it in the module block.", v.Name, m.address)
	})
}

// repetition is [Repetition] for a block that has such an argument.
func (m *terraformModule) repetition(d *tfmodule.Declaration, at hcl.Range) result {
	arg := d.Repeater()
	return m.once(d.String()+" ("+arg.Name+")", at, func() result {
		r := m.scope().evaluate(arg.Expr)
		// Terraform has accepted the keys, whatever state has made us take for sensitive.
		value, marks := r.value.Unmark()
		if ty := value.Type(); !ty.IsMapType() && !ty.IsObjectType() {
			value, marks = r.value.UnmarkDeep()
		}
		collection, diags := Repetition(arg, value)
		return result{value: collection.WithMarks(marks), diags: diags}.with(r)
	})
}

// keys returns the instances that the files ask for. They are unknown if the result's value is.
func (m *terraformModule) keys(d *tfmodule.Declaration, at hcl.Range) ([]inputs.Key, result) {
	if d.Repeater() == nil {
		return []inputs.Key{{}}, result{value: cty.True}
	}
	r := m.repetition(d, at)
	collection, _ := r.value.Unmark()
	if !collection.IsKnown() {
		return nil, r
	}
	var keys []inputs.Key
	for value := range collection.Elements() {
		key, _ := inputs.KeyOf(value)
		keys = append(keys, keyAs(d.KeyKind(), key))
	}
	return keys, r
}

package tfmodule

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/schema"
)

// A given is a value for a variable, not yet converted. Its origin is empty if there is none.
type given struct {
	value  cty.Value
	origin string
	at     *hcl.Range
}

func (m *module) variable(name string, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	return m.value(id{Variable, name}, at, func(d *declaration) (cty.Value, hcl.Diagnostics) {
		ty, defaults, diags := d.declaredType()
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		g, diags := m.choose(name, d, ty)
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		if d.isSecret() {
			g.value = g.value.Mark(funcs.Sensitive)
		}
		v, err := funcs.Convert(g.value, orAny(ty), defaults)
		if err != nil {
			reason := ": " + err.Error()
			if funcs.IsSensitive(g.value) {
				reason, g.at = "", nil // the source line would show the value
			}
			return v, diag.Error(*cmp.Or(g.at, &d.at), "Invalid value for variable",
				"The value of var.%s in %s, from %s, is not of type %s%s.", name, m, g.origin, typeexpr.TypeString(ty), reason)
		}
		if m.parent == nil {
			m.root.used[name] = g.origin
		}
		if m.parent == nil || d.isSecret() {
			m.root.announce(v)
		}
		return v, m.validate(name, d, v)
	})
}

// choose takes the value that was given, or else the default.
func (m *module) choose(name string, d *declaration, ty cty.Type) (g given, diags hcl.Diagnostics) {
	remedy := "Give it with -var, -var-file, a .tfvars file or TF_VAR_" + name + ", as for the apply: state does not remember it."
	if m.parent == nil {
		g, diags = m.root.assigned(name, ty)
	} else {
		g, diags = m.argument(name)
		remedy = "Set it in the module block."
	}
	if diags.HasErrors() || g.origin != "" && (!g.value.IsNull() || d.flag("nullable", true)) {
		return g, diags
	}
	arg := d.args["default"]
	if arg == nil {
		return g, diag.Error(d.at, "No value for required variable", "var.%s in %s has no value and no default. %s", name, m, remedy)
	}
	v, diags := exprs.Evaluate(arg.Expr, nil)
	return given{v, "its default", arg.Expr.Range().Ptr()}, diags
}

// argument evaluates what the module block gives a variable.
func (m *module) argument(name string) (given, hcl.Diagnostics) {
	block := id{call, m.step().Name}
	arg := m.parent.config().declared[block].args[name]
	if arg == nil {
		return given{}, nil
	}
	v, diags := (&Scope{module: m.parent, block: block, key: m.step().Key}).eval(arg.Expr)
	return given{v, "the module block", arg.Expr.Range().Ptr()}, diags
}

// assigned finds the value of a root variable that ranks highest.
func (r *Root) assigned(name string, ty cty.Type) (given, hcl.Diagnostics) {
	if r.opts.Override != nil {
		if v, origin, diags := r.opts.Override(name, ty); v.Type() != cty.NilType || diags.HasErrors() {
			return given{value: v, origin: cmp.Or(origin, "outside the configuration")}, diags
		}
	}
	read := func(a inputs.Assignment) (given, hcl.Diagnostics) {
		v, diags := a.Value(ty)
		return given{v, a.Origin, a.Range}, diags
	}
	for _, a := range slices.Backward(r.opts.Vars) {
		if a.Name == name {
			return read(a)
		}
	}
	implicit, diags := r.implicit()
	if a, ok := implicit[name]; ok && !diags.HasErrors() {
		return read(a)
	}
	return given{}, diags
}

var validationSchema = schema.Body([]string{"condition", "error_message"})

// validate applies the rules that need nothing but the variable. The others
// would read what has not been referenced.
func (m *module) validate(name string, d *declaration, v cty.Value) hcl.Diagnostics {
	ctx := &hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{name: v})},
		Functions: m.root.opts.Functions,
	}
	foreign := func(ref hcl.Traversal) bool { return !slices.Equal(namesOf(ref), []string{"var", name}) }
	for _, block := range d.blocks["validation"] {
		rule, _, _ := block.Body.PartialContent(validationSchema)
		condition := rule.Attributes["condition"]
		if condition == nil || slices.ContainsFunc(References(condition.Expr), foreign) {
			continue
		}
		result, diags := exprs.Evaluate(condition.Expr, ctx)
		if result, _ = result.Unmark(); diags.HasErrors() || !result.RawEquals(cty.False) {
			continue
		}
		message := ""
		if arg := rule.Attributes["error_message"]; arg != nil {
			text, _ := exprs.Evaluate(arg.Expr, ctx)
			key, _ := inputs.KeyOf(text) // empty unless it is a string that may be shown
			message = key.Name
		}
		return diag.Error(condition.Expr.Range(), "Invalid value for variable", "var.%s in %s fails its validation. %s", name, m, message)
	}
	return nil
}

// declaredType returns cty.NilType if there is none.
func (d *declaration) declaredType() (cty.Type, *typeexpr.Defaults, hcl.Diagnostics) {
	arg := d.args["type"]
	if arg == nil {
		return cty.NilType, nil, nil
	}
	return funcs.TypeConstraint(arg.Expr)
}

// isSecret counts ephemeral values too, since Terraform hides output that uses them.
func (d *declaration) isSecret() bool {
	return d.flag("sensitive", false) || d.flag("ephemeral", false)
}

// flag reads a constant bool. One that cannot be read counts as true, which is the careful side.
func (d *declaration) flag(name string, absent bool) bool {
	arg := d.args[name]
	if arg == nil {
		return absent
	}
	v, _ := arg.Expr.Value(nil)
	v, err := convert.Convert(v, cty.Bool)
	return err != nil || !v.RawEquals(cty.False)
}

func orAny(ty cty.Type) cty.Type {
	if ty == cty.NilType {
		return cty.DynamicPseudoType
	}
	return ty
}

package eval

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
)

// A given is a value for a variable, not yet converted. The zero value is none.
type given struct {
	result
	origin string
	// at is nil unless the value stands in a file that may be quoted.
	at *hcl.Range
}

const fromDefault = "its default"

// assigned reads a value from a flag, a file or the environment.
func assigned(a inputs.Assignment, ty cty.Type) given {
	value, diags := a.Value(ty)
	return given{result{value: value, diags: diags}, a.Origin, a.Range}
}

// orDefault takes the default in place of no value, and of a null that v refuses.
// lack explains that there is neither.
func (g given) orDefault(v *config.Variable, lack func() hcl.Diagnostics) given {
	switch {
	case g.failed(), g.origin != "" && (v.Nullable || !g.value.IsNull()):
		return g
	case v.Default != cty.NilVal:
		return given{result: result{value: v.Default}, origin: fromDefault}
	case g.origin != "":
		return given{result: failed(diag.Error(v.DeclRange, "Invalid value for variable", "var.%s is not nullable, but %s gives null.", v.Name, g.origin))}
	}
	return given{result: failed(lack())}
}

// variable returns a declared variable, whose value comes from input.
func (s *Scope) variable(v *config.Variable, at hcl.Range, input func(*config.Variable) given) result {
	m, name := s.module, "var."+v.Name
	home := s.home(m.config.NameUses("var", v.Name))
	isNew := home.cells[cellName{m, name}] == nil
	r := m.remember(home, name, at, func() result { return m.accept(v, input(v)) })
	if !isNew || r.failed() {
		return r
	}
	// The rules refer to the variable, so it is remembered before they run.
	r = r.with(result{diags: s.forLocals().validate(v)})
	home.cells[cellName{m, name}].result = r
	return r
}

// accept gives a value the type and the sensitivity of its variable.
func (m *module) accept(v *config.Variable, g given) result {
	// A value that is withheld still takes the type, which decides that of a conditional.
	g.result = m.withhold(g.result)
	if g.failed() {
		return failed(g.diags)
	}
	if v.Sensitive {
		g.value = g.value.Mark(funcs.Sensitive)
	}
	// What one module passes to another has been seen where it entered.
	enters := m.address == "" || v.Sensitive
	if enters {
		m.evaluator.Tracker.Add(g.value)
	}
	converted, err := v.Convert(g.value)
	if err != nil {
		reason := err.Error()
		if funcs.IsSensitive(g.value) {
			// The error may quote a key, and the source line would show the value.
			reason, g.at = typeexpr.TypeString(v.Type)+" is required", nil
		}
		return failed(diag.Error(*cmp.Or(g.at, &v.DeclRange), "Invalid value for variable",
			"The value of %s from %s does not suit its type: %s.", m.qualified("var."+v.Name), g.origin, reason))
	}
	if enters {
		m.evaluator.Tracker.Add(converted)
	}
	return result{value: converted}.with(g.result)
}

func (s *Scope) validate(v *config.Variable) (diags hcl.Diagnostics) {
	for _, rule := range v.Validations {
		condition, more := s.Eval(rule.Condition)
		condition, _ = condition.UnmarkDeep()
		switch holds, err := convert.Convert(condition, cty.Bool); {
		case condition.RawEquals(cty.False):
			diags = diag.Merge(diags, s.brokenRule(v, rule))
		case s.module.terraform != nil: // Terraform has checked the rule itself.
		case more.HasErrors():
			diags = diag.Merge(diags, more)
		case err != nil || holds.IsNull():
			diags = append(diags, diag.Error(rule.Condition.Range(), "Invalid validation condition", "It must be true or false.")...)
		case !holds.IsKnown():
			_, more = s.Eval(rule.Message)
			diags = diag.Merge(diags, more)
		case holds.False():
			diags = diag.Merge(diags, s.brokenRule(v, rule))
		}
	}
	return diags
}

func (s *Scope) brokenRule(v *config.Variable, rule config.Validation) hcl.Diagnostics {
	message, diags := s.Eval(rule.Message)
	text := "The error message is not shown, since it holds a sensitive value."
	switch message, err := convert.Convert(message, cty.String); {
	case err != nil || !message.IsKnown() || message.IsNull():
		text = "The condition does not hold."
	case !message.IsMarked():
		text = strings.TrimSpace(message.AsString())
	}
	return append(diags, diag.Error(rule.Condition.Range(), "Invalid value for variable",
		"%s\n\nThis is a validation rule of %s.", text, s.module.qualified("var."+v.Name))...)
}

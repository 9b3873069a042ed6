package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/tfmodule"
)

// A View is one way to take values from a Terraform plan.
type View int

// The views. They have the plan's variables, since nothing remembers earlier ones.
const (
	// Before has the present objects and outputs, though the files are already the plan's.
	Before View = iota + 1
	// BeforeButVariables is Before with the root module's variables unknown. What it
	// does not know may have been otherwise at the last apply.
	BeforeButVariables
	// After has what the apply will leave, as far as that is known.
	After
	// AfterButNew is After with all of the new and replaced objects unknown. What it
	// does not know, and After does, comes from one of them.
	AfterButNew
	// NoState knows no object and no output. What it knows does not come from them.
	NoState
)

func (v View) isPresent() bool { return v == Before || v == BeforeButVariables }

// FromPlan returns a source of the values in one view of a Terraform plan.
func FromPlan(sources *inputs.Sources, plan *inputs.Plan, view View) *Stored {
	side := plan.After
	if view.isPresent() {
		side = plan.Before
	}
	s := newStored(sources,
		func() (map[string]cty.Value, error) { return side.Outputs, nil },
		func() (*inputs.State, error) { return side, nil })
	s.plan, s.view = plan, view
	if view == NoState {
		s.state = func() (*inputs.State, hcl.Diagnostics) { return nil, nil }
	}
	return s
}

// filesAreNewer reports whether the files need not agree with state.
func (s *Stored) filesAreNewer() bool { return s.view.isPresent() || s.view == NoState }

// output returns cty.NilVal if there is none of that name.
func (s *Stored) output(name string) result {
	outputs, diags := s.outputs()
	value, ok := outputs[name]
	switch {
	case s.view == NoState && (ok || s.plan.Before.Outputs[name] != cty.NilVal):
		return unknown
	case s.view == AfterButNew && ok:
		if r := s.root.output(name, hcl.Range{}); len(r.withheld) == 0 && !r.failed() {
			return r
		}
	}
	return result{value: value}.with(result{diags: diags})
}

// asSeen returns an object as the view knows it.
func (s *Stored) asSeen(object *inputs.Instance, value cty.Value) cty.Value {
	if s.view != AfterButNew || object.Fate == inputs.Kept {
		return value
	}
	// Its shape stays, so that collections which it joins keep their other elements.
	hidden, _ := cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		if part.Type().IsPrimitiveType() {
			return cty.UnknownVal(part.Type()), nil
		}
		return part, nil
	})
	return hidden
}

const fromPlan = "the Terraform plan"

// planned returns what the plan was given for a root variable, in place of what
// a run would find by itself.
func (s *Stored) planned(v *config.Variable, found given) given {
	if s.plan == nil || s.root.files.Declared(tfmodule.Variable, v.Name).Args["ephemeral"] != nil {
		return found
	}
	value, ok := s.plan.Variables[v.Name]
	if !ok {
		return found
	}
	g := given{result: result{value: value}, origin: fromPlan}
	if s.view == After && !sameValue(v, g, found) {
		g.diags = diag.Warning(v.DeclRange, "The plan has another value for a variable", "The Terraform plan was made with a value for var.%s "+
			"that tfprov will not find after the apply. Give it the same -var and -var-file options, now and then.", v.Name)
	}
	return g
}

func sameValue(v *config.Variable, a, b given) bool {
	var texts []string
	for _, g := range []given{a, b} {
		g = g.orDefault(v, func() hcl.Diagnostics { return nil })
		converted, _ := v.Convert(g.value)
		if converted == cty.NilVal {
			return false
		}
		texts = append(texts, sensitive.Reveal(converted))
	}
	return texts[0] == texts[1]
}

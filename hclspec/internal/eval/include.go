package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
)

// Include returns the scope of the steps that an include block of this scope stands for.
func (s *Scope) Include(include *config.Include) *Scope {
	e := s.module.evaluator
	if e.included[include] == nil {
		e.included[include] = &module{evaluator: e, address: "include." + include.Name, config: include.Config, names: nameInInclude, include: include}
	}
	return &Scope{module: e.included[include], caller: s, known: s.known, ofInstance: s.ofInstance, ofStep: s.ofStep}
}

// nameInInclude resolves a name in an included folder, which sees only its own.
func nameInInclude(s *Scope, u *use) result {
	c := s.module.config
	switch root := u.root(); {
	case root == "var" && c.Variables[u.name()] != nil:
		return s.variable(c.Variables[u.name()], u.at, s.input)
	case root == "local" && c.Locals[u.name()] != nil:
		return s.local(c.Locals[u.name()], u.at)
	case root == "var":
		return failed(notIncluded(u, diag.Suggest(u.name(), slices.Collect(maps.Keys(c.Variables)))))
	case root == "local":
		return failed(notIncluded(u, diag.Suggest(u.name(), slices.Collect(maps.Keys(c.Locals)))))
	}
	return failed(notIncluded(u, ""))
}

func notIncluded(u *use, hint string) hcl.Diagnostics {
	return diag.Error(u.at, "Unknown name in an included folder",
		"This folder does not declare %s.%s To use a value of its caller, declare a variable here and give it in inputs.", u, hint)
}

// input evaluates what the include block gives a variable.
func (s *Scope) input(v *config.Variable) (g given) {
	include := s.module.include
	r := s.inputs()
	if expr := include.Written[v.Name]; expr != nil {
		r = s.caller.defining(cellName{s.module, "var." + v.Name}, s.lasting(s.caller.Uses(expr)), expr)
	} else if r.value != cty.NilVal {
		value, absent := hcl.Index(r.value, cty.StringVal(v.Name), nil)
		if absent.HasErrors() {
			value = cty.NilVal
		}
		r.value = value
	}
	if r.value != cty.NilVal {
		g = given{r, "the include block", include.Input(v.Name).Range().Ptr()}
	}
	return g.orDefault(v, func() hcl.Diagnostics { return include.MissingInput(v.Name) })
}

// inputs returns those that are not written out, or cty.NilVal if all are written out one by one.
func (s *Scope) inputs() result {
	m, expr := s.module, s.module.include.Inputs
	if expr == nil {
		return result{}
	}
	uses := s.caller.Uses(expr)
	return m.remember(s.home(uses), "inputs", expr.Range(), func() result {
		r := s.caller.defining(cellName{m, "inputs"}, s.lasting(uses), expr)
		all, _ := r.value.Unmark()
		switch ty := all.Type(); {
		case !all.IsKnown():
			return r
		case all.IsNull():
			return result{value: cty.EmptyObjectVal}
		case !ty.IsObjectType() && !ty.IsMapType():
			return failed(diag.Error(expr.Range(), "Invalid value for inputs", `It must be an object, such as { user = "ops" }.`))
		}
		for name := range all.Elements() {
			diags := m.include.CheckInput(name.AsString(), expr.Range())
			if diags.HasErrors() && r.value.IsMarked() {
				diags = diag.Error(expr.Range(), "Unknown input", "The folder of include %q declares no variable for a key of this sensitive value.", m.include.Name)
			}
			r = r.with(result{diags: diags})
		}
		return r
	})
}

// CheckInputs evaluates every variable of an included folder, used or not.
func (s *Scope) CheckInputs() hcl.Diagnostics {
	r := s.inputs()
	for _, name := range slices.Sorted(maps.Keys(s.module.config.Variables)) {
		v := s.module.config.Variables[name]
		r = r.with(s.variable(v, v.DeclRange, s.input))
		// A rule may read another variable, which differs between instances where this one does not.
		varies := func(rule config.Validation) bool { return s.reachOf(s.Uses(rule.Condition)) != everywhere }
		if !r.failed() && slices.ContainsFunc(v.Validations, varies) {
			r.diags = s.validate(v)
		}
	}
	return r.diags
}

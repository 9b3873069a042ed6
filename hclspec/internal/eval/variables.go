package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// variable returns var.NAME. It reports false if nothing declares or gives it.
func (e *Evaluator) variable(name string, at hcl.Range) (result, bool) {
	if r, ok := e.variables[name]; ok {
		return r, true
	}
	decl := e.Config.Variables[name]
	if decl == nil {
		r, ok := e.undeclared(name, at)
		if ok {
			e.Tracker.Add(r.value)
			e.variables[name] = r
		}
		return r, ok
	}
	r := e.declared(decl)
	// The rules refer to the variable, so it is remembered before they run.
	e.variables[name] = r
	if !r.diags.HasErrors() {
		if diags := e.validate(decl); diags.HasErrors() {
			r = failed(diags)
		}
	}
	e.variables[name] = r
	return r, true
}

// CheckGiven checks the declared variables that a flag or TFPROV_VAR_ sets, used
// or not: a validation may be there only to guard the run.
func (e *Evaluator) CheckGiven() (diags hcl.Diagnostics) {
	for _, name := range slices.Sorted(maps.Keys(e.Config.Variables)) {
		if _, given := e.explicit(name); given {
			r, _ := e.variable(name, hcl.Range{})
			diags = diag.Merge(diags, r.diags)
		}
	}
	return diags
}

// explicit returns the assignment that outranks outputs, if there is one.
func (e *Evaluator) explicit(name string) (inputs.Assignment, bool) {
	if a, ok := e.flags[name]; ok {
		return a, true
	}
	a, ok := e.ownEnv[name]
	return a, ok
}

func (e *Evaluator) outputs() (map[string]cty.Value, hcl.Diagnostics) {
	if e.outputsFailure != nil {
		return nil, e.outputsFailure
	}
	outputs, err := e.Sources.Outputs()
	if err != nil {
		e.outputsFailure = diag.Error(hcl.Range{}, "Cannot read Terraform's outputs", "%s", err)
	}
	if !e.outputsSeen {
		e.outputsSeen = true
		e.Tracker.AddUnused(slices.Collect(maps.Values(outputs)))
	}
	return outputs, e.outputsFailure
}

func (e *Evaluator) undeclared(name string, at hcl.Range) (result, bool) {
	if e.Checking {
		return result{value: cty.DynamicVal}, true
	}
	a, given := e.explicit(name)
	if !given {
		outputs, diags := e.outputs()
		if diags.HasErrors() {
			return failed(diags), true
		}
		if value, ok := outputs[name]; ok {
			return result{value: value}, true
		}
		a, given = e.tfEnv[name]
		if e.Sources.Stale() != "" && !given && (e.Root.Declares(tfmodule.Output, name) || !e.Root.Declares(tfmodule.Variable, name)) {
			return failed(e.staleVariable(name, at)), true
		}
	}
	if e.Root.Declares(tfmodule.Variable, name) {
		ref := hcl.Traversal{hcl.TraverseRoot{Name: "var", SrcRange: at}, hcl.TraverseAttr{Name: name, SrcRange: at}}
		ctx, diags := e.Root.Scope().Context([]hcl.Traversal{ref})
		value, _ := ref.TraverseAbs(ctx)
		return result{value, diags}, true
	}
	if !given {
		return result{}, false
	}
	value, diags := a.Value(cty.NilType)
	if diags.HasErrors() {
		return failed(diags), true
	}
	return result{value, diags}, true
}

func (e *Evaluator) overrideRootVariable(name string, declared cty.Type) (cty.Value, string, hcl.Diagnostics) {
	a, ok := e.ownEnv[name]
	if _, flagged := e.flags[name]; !ok || flagged || e.TerraformRules {
		return cty.NilVal, "", nil
	}
	value, diags := a.Value(declared)
	return value, a.Origin, diags
}

func (e *Evaluator) declared(decl *config.Variable) result {
	if e.Checking {
		if decl.Type == cty.NilType {
			return result{value: cty.DynamicVal}
		}
		return result{value: cty.UnknownVal(decl.Type.WithoutOptionalAttributesDeep())}
	}
	value, origin, diags := e.given(decl)
	if diags.HasErrors() {
		return failed(diags)
	}
	if value == cty.NilVal || value.IsNull() && !decl.Nullable {
		if diags := e.checkDefault(decl, origin); diags.HasErrors() {
			return failed(diags)
		}
		value = decl.Default
	}
	if decl.Sensitive {
		value = value.Mark(funcs.Sensitive)
	}
	e.Tracker.Add(value)
	bare, marks := value.Unmark()
	converted, err := decl.Convert(bare)
	if err != nil {
		reason := err.Error()
		if value.IsMarked() {
			reason = typeexpr.TypeString(decl.Type) + " is required" // The error may quote a key.
		}
		return failed(diag.Error(decl.DeclRange, "Invalid value for variable",
			"The value of var.%s from %s does not suit its type: %s.", decl.Name, origin, reason))
	}
	converted = converted.WithMarks(marks)
	e.Tracker.Add(converted)
	return result{converted, diags}
}

// given returns the value that outranks the default, or cty.NilVal.
func (e *Evaluator) given(decl *config.Variable) (value cty.Value, origin string, diags hcl.Diagnostics) {
	a, ok := e.explicit(decl.Name)
	if !ok {
		outputs, diags := e.outputs()
		if value, found := outputs[decl.Name]; found || diags.HasErrors() {
			return value, "Terraform's outputs", diags
		}
		if a, ok = e.tfEnv[decl.Name]; !ok {
			return cty.NilVal, "", nil
		}
	}
	value, diags = a.Value(decl.Type)
	if diags.HasErrors() && decl.Sensitive {
		// HCL would quote the text that it could not read.
		diags = diag.Error(decl.DeclRange, "Invalid value for variable",
			"The sensitive value of var.%s from %s is not a valid constant expression.", decl.Name, a.Origin)
	}
	return value, a.Origin, diags
}

// checkDefault refuses to fall back on a default that is missing, or that an
// output would replace if it could be read. origin is that of a refused null.
func (e *Evaluator) checkDefault(decl *config.Variable, origin string) hcl.Diagnostics {
	hasDefault := decl.Default != cty.NilVal
	switch {
	case origin != "" && !hasDefault:
		return diag.Error(decl.DeclRange, "Invalid value for variable", "var.%s is not nullable, but %s gives null.", decl.Name, origin)
	case origin != "":
	case e.Sources.Stale() != "" && (!hasDefault || e.Root.Declares(tfmodule.Output, decl.Name)):
		return e.staleVariable(decl.Name, decl.DeclRange)
	case !hasDefault:
		return e.missingVariable(decl.Name, decl.DeclRange)
	}
	return nil
}

func (e *Evaluator) validate(decl *config.Variable) (diags hcl.Diagnostics) {
	scope := e.Scope()
	for _, rule := range decl.Validations {
		condition, more := scope.Eval(rule.Condition)
		diags = diag.Merge(diags, more)
		condition, _ = condition.UnmarkDeep()
		switch holds, err := convert.Convert(condition, cty.Bool); {
		case more.HasErrors():
		case err != nil || holds.IsNull():
			diags = append(diags, diag.Error(rule.Condition.Range(), "Invalid validation condition", "It must be true or false.")...)
		case !holds.IsKnown():
			_, more = scope.Eval(rule.Message)
			diags = diag.Merge(diags, more)
		case holds.False():
			diags = diag.Merge(diags, brokenRule(scope, decl, rule))
		}
	}
	return diags
}

func brokenRule(scope *Scope, decl *config.Variable, rule config.Validation) hcl.Diagnostics {
	message, diags := scope.Eval(rule.Message)
	text := "The condition does not hold."
	if message, err := convert.Convert(message, cty.String); err == nil && message.IsKnown() && !message.IsNull() {
		if text = "The error message is not shown, since it holds a sensitive value."; !message.IsMarked() {
			text = strings.TrimSpace(message.AsString())
		}
	}
	return append(diags, diag.Error(rule.Condition.Range(), "Invalid value for variable",
		"%s\n\nThis is a validation rule of var.%s.", text, decl.Name)...)
}

// addWrittenSecrets registers the secrets that stand in files, used or not,
// since a diagnostic may quote their lines.
func (e *Evaluator) addWrittenSecrets() {
	for _, decl := range e.Config.Variables {
		if decl.Sensitive && decl.Default != cty.NilVal {
			e.Tracker.Add(decl.Default.Mark(funcs.Sensitive))
		}
	}
	for _, a := range e.Vars {
		if decl := e.Config.Variables[a.Name]; decl != nil && decl.Sensitive {
			if value, diags := a.Value(decl.Type); !diags.HasErrors() {
				e.Tracker.Add(value.Mark(funcs.Sensitive))
			}
		}
	}
}

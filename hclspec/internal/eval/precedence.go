package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

const fromOutputs = "Terraform's outputs"

// explicit returns the assignment that outranks outputs, if there is one.
func (s *Stored) explicit(name string) (inputs.Assignment, bool) {
	if a, ok := s.flags[name]; ok {
		return a, true
	}
	a, ok := s.ownEnv[name]
	return a, ok
}

func (s *Stored) isExplicit(name string) bool {
	_, ok := s.explicit(name)
	return ok
}

// given returns the value of a variable of the files that outranks any default.
func (s *Stored) given(name string, ty cty.Type) given {
	if a, ok := s.explicit(name); ok {
		return assigned(a, ty)
	}
	if r := s.output(name); r.value != cty.NilVal {
		return given{result: r, origin: fromOutputs}
	}
	if a, ok := s.tfEnv[name]; ok {
		return assigned(a, ty)
	}
	return given{}
}

// hidesOutput reports whether an output would replace a default, if it could be read.
func (s *Stored) hidesOutput(name string) bool {
	return s.sources.Stale() != "" && s.declares(tfmodule.Output, name)
}

func (s *Stored) input(v *config.Variable) given {
	g := s.given(v.Name, v.Type)
	g.at = nil
	switch {
	case g.failed() && v.Sensitive && g.origin != fromOutputs:
		// HCL would quote the text that it could not read.
		g.diags = diag.Error(v.DeclRange, "Invalid value for variable",
			"The sensitive value of var.%s from %s is not a valid constant expression.", v.Name, g.origin)
	case g.origin == "" && s.hidesOutput(v.Name):
		g.diags = s.missingVariable(v.Name, v.DeclRange)
	}
	return g.orDefault(v, func() hcl.Diagnostics { return s.missingVariable(v.Name, v.DeclRange) })
}

// undeclared leaves out a variable that nothing gives if try or can is there to
// catch that, since Terraform leaves out a null output.
func (s *Stored) undeclared(u *use) result {
	name := u.name()
	g, ok := s.toUndeclared[name]
	if !ok {
		g = s.given(name, cty.NilType)
		s.toUndeclared[name] = g
	}
	isRootVariable := g.origin != fromOutputs && s.declares(tfmodule.Variable, name)
	switch {
	case g.origin == "" && s.hidesOutput(name):
	case isRootVariable && s.isExplicit(name) && s.root.files.OutputHides(name):
		return s.inPlaceOfOutput(u)
	case isRootVariable:
		return s.terraformName(u)
	case g.origin != "":
		return s.evaluator.Scope().variable(&config.Variable{Name: name}, u.at, func(*config.Variable) given { return g })
	case u.tried && s.sources.Stale() == "":
		return result{}
	}
	return failed(s.missingVariable(name, u.at))
}

// inPlaceOfOutput returns an explicit value for an output that hides a root variable.
func (s *Stored) inPlaceOfOutput(u *use) result {
	return s.evaluator.files.once("the value for output."+u.name(), u.at, func() result {
		hidden, _ := s.root.typed(tfmodule.Variable, u.name(), u.at)
		hidden = cmp.Or(hidden, &config.Variable{})
		outputs, _ := s.outputs()
		output, known := outputs[u.name()]
		v := &config.Variable{Name: u.name(), Nullable: true, Sensitive: hidden.Sensitive || known && funcs.IsSensitive(output)}
		a, _ := s.explicit(v.Name)
		for _, ty := range typesToTry(output.Type(), hidden.Type) {
			g := assigned(a, ty)
			if _, err := funcs.Convert(g.value, ty, nil); err == nil && !g.failed() {
				v.Type = ty
				break
			}
		}
		return s.evaluator.files.accept(v, s.input(v))
	})
}

// typesToTry returns the types that such a value may have, if it fits. Either given type may be cty.NilType.
// For an output that is a single value, text stays as it is unless the variable has that type too.
func typesToTry(output, variable cty.Type) (types []cty.Type) {
	switch {
	case output == cty.NilType:
	case output.IsCollectionType():
		types = append(types, output)
	case !output.IsPrimitiveType():
		types = append(types, cty.DynamicPseudoType) // A tuple's length is no part of what is meant.
	case variable == cty.NilType || !output.Equals(variable):
		return nil
	}
	if variable != cty.NilType {
		types = append(types, variable)
	}
	return types
}

// rootInput finds the value of a root module's variable that ranks highest.
func (s *Stored) rootInput(v *config.Variable) given {
	g := s.assignedToRoot(v).orDefault(v, func() hcl.Diagnostics {
		return diag.Error(v.DeclRange, "No value for required variable", "var.%s in the root module has no value and no default. "+
			"Give it with -var, -var-file, a .tfvars file or TF_VAR_%[1]s, as for the apply: state does not remember it.", v.Name)
	})
	if !g.failed() {
		s.origins[v.Name] = g.origin
	}
	return g
}

func (s *Stored) assignedToRoot(v *config.Variable) given {
	if s.view == BeforeButVariables {
		return given{result: unknown, origin: fromPlan}
	}
	if a, ok := s.flags[v.Name]; ok {
		return assigned(a, v.Type)
	}
	if a, ok := s.ownEnv[v.Name]; ok && !s.evaluator.TerraformRules {
		return assigned(a, v.Type)
	}
	implicit, diags := s.implicit()
	if a, ok := implicit[v.Name]; ok && !diags.HasErrors() {
		return s.planned(v, assigned(a, v.Type))
	}
	return s.planned(v, given{result: result{diags: diags}})
}

func (s *Stored) missingVariable(name string, at hcl.Range) hcl.Diagnostics {
	if reason := s.sources.Stale(); reason != "" {
		return diag.Lack(at, "No value for variable inside an apply",
			"var.%s cannot come from Terraform's outputs: tfprov is running inside an apply (%s), "+
				"where they may still describe the previous host. %s", name, reason, inputs.PassingForm(name))
	}
	outputs, _ := s.outputs()
	names := slices.Concat(s.root.files.Names(tfmodule.Variable), slices.Collect(maps.Keys(outputs)),
		slices.Collect(maps.Keys(s.evaluator.Config.Variables)), slices.Collect(maps.Keys(s.flags)), slices.Collect(maps.Keys(s.ownEnv)))
	return diag.Lack(at, "No value for variable", "Nothing gives var.%s a value.%s\n\n%s The value can also come from -var or TFPROV_VAR_%[1]s.",
		name, diag.Suggest(name, names), s.whyNoValue(name, outputs))
}

func (s *Stored) whyNoValue(name string, outputs map[string]cty.Value) string {
	file := s.sources.OutputsFile()
	switch {
	case s.evaluator.Config.Variables[name] != nil && s.declares(tfmodule.Variable, name):
		return "This block hides the root module's variable of that name, with its default and its .tfvars files. Remove the block to use those."
	case file == "" && !s.sources.Callable():
		return "There are no outputs, since the working directory holds no Terraform configuration or state. " +
			"Name the right folder with -chdir, or a saved \"terraform output -json\" with -outputs."
	case file != "" && len(outputs) == 0:
		return fmt.Sprintf("There are no outputs in %s. Save it again after an apply, from the right folder and workspace.", file)
	case len(outputs) == 0:
		return fmt.Sprintf("Terraform has no outputs in workspace %q: the configuration has not been applied, "+
			"this is the wrong folder or workspace, or every output is null.", s.evaluator.Workspace)
	case s.declares(tfmodule.Output, name):
		return "The root module has an output of that name, but it is null or was added since the last apply. " +
			"To allow for null, declare the variable with a default."
	}
	return fmt.Sprintf("Terraform's outputs (%s) have none of that name; a null output is left out. Add it and apply.",
		diag.FirstFew(slices.Sorted(maps.Keys(outputs))))
}

// UnusedFlags warns of each -var that nothing declares or refers to.
func (s *Stored) UnusedFlags() (diags hcl.Diagnostics) {
	e := s.evaluator
	names := e.Config.VariableNames()
	for _, a := range e.Vars {
		if a.Range == nil && !slices.Contains(names, a.Name) && !s.declares(tfmodule.Variable, a.Name) {
			diags = append(diags, diag.Warning(hcl.Range{}, "Unused variable",
				"-var sets %q, which the configuration does not use.%s", a.Name, diag.Suggest(a.Name, names))...)
		}
	}
	return diags
}

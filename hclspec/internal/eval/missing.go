package eval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

func (e *Evaluator) staleVariable(name string, at hcl.Range) hcl.Diagnostics {
	return diag.Lack(at, "No value for variable inside an apply",
		"var.%s cannot come from Terraform's outputs: tfprov is running inside an apply (%s), "+
			"where they may still describe the previous host. %s", name, e.Sources.Stale(), inputs.PassingForm(name))
}

func (e *Evaluator) missingVariable(name string, at hcl.Range) hcl.Diagnostics {
	outputs, _ := e.outputs()
	rootNames, _ := e.Root.Names(tfmodule.Variable)
	names := slices.Concat(rootNames, slices.Collect(maps.Keys(outputs)), slices.Collect(maps.Keys(e.Config.Variables)),
		slices.Collect(maps.Keys(e.flags)), slices.Collect(maps.Keys(e.ownEnv)))
	return diag.Lack(at, "No value for variable", "Nothing gives var.%s a value.%s\n\n%s The value can also come from -var or TFPROV_VAR_%[1]s.",
		name, diag.Suggest(name, names), e.whyNoValue(name, outputs))
}

func (e *Evaluator) whyNoValue(name string, outputs map[string]cty.Value) string {
	file := e.Sources.OutputsFile()
	switch {
	case e.Config.Variables[name] != nil && e.Root.Declares(tfmodule.Variable, name):
		return "This block hides the root module's variable of that name, with its default and its .tfvars files. Remove the block to use those."
	case file == "" && !e.Sources.Callable():
		return "There are no outputs, since the working directory holds no Terraform configuration or state. " +
			"Name the right folder with -chdir, or a saved \"terraform output -json\" with -outputs."
	case file != "" && len(outputs) == 0:
		return fmt.Sprintf("There are no outputs in %s. Save it again after an apply, from the right folder and workspace.", file)
	case len(outputs) == 0:
		return fmt.Sprintf("Terraform has no outputs in workspace %q: the configuration has not been applied, "+
			"this is the wrong folder or workspace, or every output is null.", e.Workspace)
	case e.Root.Declares(tfmodule.Output, name):
		return "The root module has an output of that name, but it is null or was added since the last apply. " +
			"To allow for null, declare the variable with a default."
	}
	return fmt.Sprintf("Terraform's outputs (%s) have none of that name; a null output is left out. Add it and apply.",
		diag.FirstFew(slices.Sorted(maps.Keys(outputs))))
}

// UnusedFlags warns of each -var that nothing declares or refers to.
func (e *Evaluator) UnusedFlags() (diags hcl.Diagnostics) {
	names := e.Config.VariableNames()
	for _, a := range e.Vars {
		if a.Range == nil && !slices.Contains(names, a.Name) && !e.Root.Declares(tfmodule.Variable, a.Name) {
			diags = append(diags, diag.Warning(hcl.Range{}, "Unused variable",
				"-var sets %q, which the configuration does not use.%s", a.Name, diag.Suggest(a.Name, names))...)
		}
	}
	return diags
}

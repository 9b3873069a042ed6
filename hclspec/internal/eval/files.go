package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/tfmodule"
)

// nameInFiles resolves a name of the .prov.hcl files. What they do not define is left to the source.
func (e *Evaluator) nameInFiles(s *Scope, u *use) result {
	root := u.root()
	if root == "self" {
		return e.Source.self(u.at)
	}
	name := u.name()
	switch target := e.Config.Target(root, name); {
	case root == "var" && e.Config.Variables[name] != nil:
		return s.variable(e.Config.Variables[name], u.at, e.Source.input)
	case root == "var":
		return e.Source.undeclared(u)
	case root == "local" && e.Config.Locals[name] != nil:
		return s.local(e.Config.Locals[name], u.at)
	case target != nil:
		value, diags := e.TargetValue(target, s.known)
		return result{value: value, diags: diags}
	case root == "target":
		return failed(e.Config.UnknownTarget(name, u.at))
	case root == "output", root == "outputs":
		return failed(diag.Error(u.at, "Unknown name", "A Terraform output is a variable here: write var.%s.", name))
	}
	if hint := diag.Suggest(root, rootNames); hint != "" && !mayBeTerraforms(root) && e.Root.Declared(tfmodule.Resource, u.String()) == nil {
		return failed(diag.Error(u.at, "Unknown name", "There is nothing named %q.%s", root, hint))
	}
	return e.Source.terraformName(u)
}

// checkRootLocal refuses a local that the files do not define, unless the root module does.
func (e *Evaluator) checkRootLocal(u *use) hcl.Diagnostics {
	if e.Root.Declared(tfmodule.Local, u.name()) != nil {
		return nil
	}
	names := slices.AppendSeq(e.Root.Names(tfmodule.Local), maps.Keys(e.Config.Locals))
	return append(diag.Error(u.at, "Reference to unknown local value",
		"Neither the files given nor the Terraform root module define a local value named %q.%s",
		u.name(), diag.Suggest(u.name(), names)), e.Root.Unread()...)
}

// CheckGiven checks the declared variables that a flag or TFPROV_VAR_ sets, used
// or not: a validation may be there only to guard the run.
func (e *Evaluator) CheckGiven() hcl.Diagnostics { return e.checkVariables(e.Source.isExplicit) }

// CheckDeclarations evaluates every variable and local, used or not.
func (e *Evaluator) CheckDeclarations() hcl.Diagnostics {
	return diag.Merge(e.checkVariables(func(string) bool { return true }), e.Scope().CheckLocals())
}

func (e *Evaluator) checkVariables(wanted func(name string) bool) (diags hcl.Diagnostics) {
	for _, name := range slices.Sorted(maps.Keys(e.Config.Variables)) {
		if wanted(name) {
			diags = diag.Merge(diags, e.Scope().variable(e.Config.Variables[name], hcl.Range{}, e.Source.input).diags)
		}
	}
	return diags
}

// addWrittenSecrets registers the secrets that stand in files, used or not,
// since a diagnostic may quote their lines.
func (e *Evaluator) addWrittenSecrets() {
	variables := slices.Collect(maps.Values(e.Config.Variables))
	for _, include := range e.Config.Includes {
		variables = slices.AppendSeq(variables, maps.Values(include.Config.Variables))
	}
	for _, v := range variables {
		if v.Sensitive && v.Default != cty.NilVal {
			e.Tracker.Add(v.Default.Mark(funcs.Sensitive))
		}
	}
	for _, a := range e.Vars {
		if v := e.Config.Variables[a.Name]; v != nil && v.Sensitive {
			e.Tracker.Add(assigned(a, v.Type).value.Mark(funcs.Sensitive))
		}
	}
}

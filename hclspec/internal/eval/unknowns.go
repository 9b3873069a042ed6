package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/tfmodule"
)

// Unknowns is the [Source] of validation. It knows no value, and holds names
// against the declarations in the .tf files.
type Unknowns struct {
	// RootIsPartial is set if the root module may have files that cannot be seen.
	RootIsPartial bool

	evaluator *Evaluator
}

// Complete implements [Source].
func (*Unknowns) Complete() bool { return false }

// Instances implements [Source].
func (k *Unknowns) Instances(address string, at hcl.Range) ([]*Instance, bool, hcl.Diagnostics) {
	a, diags := parseResourceAddress(address, at)
	if diags.HasErrors() || !k.seesRoot() {
		return nil, false, diags
	}
	switch m, declared := k.evaluator.Root.At(a.Module); {
	case m.Dir() == "": // It has yet to be installed.
	case k.evaluator.Root.Removal(a) != nil:
	case !declared:
		_, diags = m.Find(tfmodule.Call, a.Module[m.Depth()].Name, at)
	default:
		_, diags = m.Find(tfmodule.Resource, a.Resource, at)
	}
	return nil, false, diags
}

// Maker implements [Source].
func (k *Unknowns) Maker(path string) string { return k.evaluator.Root.MayMake(path) }

func (k *Unknowns) serve(e *Evaluator)         { k.evaluator = e }
func (*Unknowns) isExplicit(string) bool       { return false }
func (*Unknowns) input(*config.Variable) given { return given{result: unknown} }
func (*Unknowns) self(hcl.Range) result        { return unknown }
func (*Unknowns) hasSchemas() bool             { return true }

func (*Unknowns) function(string, string) (function.Function, error) { return unknownFunction, nil }

// seesRoot is false too if there are no .tf files, as when state comes from a file.
func (k *Unknowns) seesRoot() bool { return !k.RootIsPartial && !k.evaluator.Root.IsEmpty() }

// undeclared only warns, since a flag can give a value to any name.
func (k *Unknowns) undeclared(u *use) result {
	e := k.evaluator
	names := slices.Concat(e.Root.Names(tfmodule.Variable), e.Root.Names(tfmodule.Output), slices.Collect(maps.Keys(e.Config.Variables)))
	hint := diag.Suggest(u.name(), names)
	if hint == "" || k.RootIsPartial || slices.Contains(names, u.name()) {
		return unknown
	}
	return unknown.with(result{diags: diag.Warning(u.at, "Variable may be misspelt",
		"No variable block and no output declares %s.%s If it is meant, declare it: variable %q {}", u, hint, u.name())})
}

func (k *Unknowns) terraformName(u *use) result {
	e := k.evaluator
	var diags hcl.Diagnostics
	switch {
	case u.root() == "local" && !k.RootIsPartial:
		diags = e.checkRootLocal(u)
	case !k.seesRoot() && !mayBeTerraforms(u.root()):
		diags = diag.Error(u.at, "Unknown name", "There is nothing named %q.", u.root())
	case !k.seesRoot():
	case u.root() == "module":
		_, diags = e.Root.Find(tfmodule.Call, u.name(), u.at)
	case u.root() == "ephemeral":
		diags = ephemeral(u)
	default:
		_, diags = e.Root.Find(tfmodule.Resource, strings.TrimPrefix(u.String(), "resource."), u.at)
	}
	return failed(diags)
}

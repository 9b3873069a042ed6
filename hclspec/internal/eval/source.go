package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
)

// A Source gives the values that the .prov.hcl files do not hold. It serves one evaluator.
type Source interface {
	// Complete reports whether it knows every value that it gives.
	Complete() bool
	// Instances returns those of a resource or instance address, in key order. A module
	// step without a key stands for all its instances. It reports false if they are unknown.
	Instances(address string, at hcl.Range) ([]*Instance, bool, hcl.Diagnostics)

	serve(*Evaluator)
	// isExplicit reports whether a flag or TFPROV_VAR_ sets a variable.
	isExplicit(name string) bool
	// input is for a variable that the files declare, and undeclared for any other.
	input(*config.Variable) given
	undeclared(*use) result
	// self is what that means where no resource gives it a meaning.
	self(at hcl.Range) result
	// terraformName returns a local, a resource or a module of the root module.
	terraformName(*use) result
	// function returns one of the provider with a source such as "hashicorp/time".
	function(provider, name string) (function.Function, error)
	// hasSchemas reports whether objects have their providers' types.
	hasSchemas() bool
}

// Unknowns is the [Source] of validation, which knows no value.
type Unknowns struct{ evaluator *Evaluator }

// Complete implements [Source].
func (*Unknowns) Complete() bool { return false }

// Instances implements [Source].
func (*Unknowns) Instances(string, hcl.Range) ([]*Instance, bool, hcl.Diagnostics) {
	return nil, false, nil
}

func (k *Unknowns) serve(e *Evaluator)         { k.evaluator = e }
func (*Unknowns) isExplicit(string) bool       { return false }
func (*Unknowns) input(*config.Variable) given { return given{result: unknown} }
func (*Unknowns) undeclared(*use) result       { return unknown }
func (*Unknowns) self(hcl.Range) result        { return unknown }

func (*Unknowns) hasSchemas() bool { return true }

func (*Unknowns) function(string, string) (function.Function, error) { return unknownFunction, nil }

func (*Unknowns) terraformName(u *use) result {
	if !mayBeTerraforms(u.root()) {
		return failed(diag.Error(u.at, "Unknown name", "There is nothing named %q.", u.root()))
	}
	return unknown
}

// mayBeTerraforms goes by the rule that a resource type starts with its provider's name and an underscore.
func mayBeTerraforms(root string) bool {
	return slices.Contains(rootNames, root) || strings.Contains(root, "_")
}

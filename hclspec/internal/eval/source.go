package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
)

// A Source gives the values that the .prov.hcl files do not hold. It serves one evaluator.
type Source interface {
	// Complete reports whether it knows every value that it gives.
	Complete() bool
	// Instances returns those of a resource or instance address, in key order. A module
	// step without a key stands for all its instances. It reports false if they are unknown.
	Instances(address string, at hcl.Range) ([]*Instance, bool, hcl.Diagnostics)
	// Maker returns the address of the resource that writes a local file, or "".
	Maker(path string) string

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

// mayBeTerraforms goes by the rule that a resource type starts with its provider's name and an underscore.
func mayBeTerraforms(root string) bool {
	return slices.Contains(rootNames, root) || strings.Contains(root, "_")
}

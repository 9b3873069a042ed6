package exprs

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// ImpureFunctions may answer the same arguments differently.
var ImpureFunctions = []string{"bcrypt", "timestamp", "uuid"}

// IsImpure reports whether a name is that of one of [ImpureFunctions].
func IsImpure(name string) bool { return slices.Contains(ImpureFunctions, plainName(name)) }

// MayBeImpure reports whether an expression calls such a function, or a template, which can call any.
func MayBeImpure(expr hcl.Expression) bool {
	return slices.ContainsFunc(Calls(expr), func(name string) bool { return IsImpure(name) || strings.HasPrefix(name, "template") })
}

// ReadsFiles reports whether a function may, itself or through a template.
func ReadsFiles(name string) bool {
	name = plainName(name)
	return strings.HasPrefix(name, "file") || strings.HasPrefix(name, "template")
}

func plainName(function string) string { return strings.TrimPrefix(function, "core::") }

// ProviderCalls returns the whole names, such as provider::time::rfc3339_parse,
// of the providers' functions that an expression names, each once.
func ProviderCalls(expr hcl.Expression) []string {
	return slices.DeleteFunc(Calls(expr), func(name string) bool { return !strings.HasPrefix(name, "provider::") })
}

// Calls returns the functions that an expression names, each once and without "core::".
func Calls(expr hcl.Expression) (names []string) {
	native, ok := Native(expr).(hclsyntax.Expression)
	if !ok {
		return nil
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		if ok && !slices.Contains(names, plainName(call.Name)) {
			names = append(names, plainName(call.Name))
		}
		return nil
	})
	return names
}

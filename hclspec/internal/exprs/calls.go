package exprs

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// IsImpure reports whether a function may answer the same arguments differently.
func IsImpure(name string) bool {
	name = plainName(name)
	return name == "uuid" || name == "timestamp" || name == "bcrypt"
}

// readsFiles reports whether a function may, itself or through a template.
func readsFiles(name string) bool {
	name = plainName(name)
	return strings.HasPrefix(name, "file") || strings.HasPrefix(name, "template")
}

func plainName(function string) string { return strings.TrimPrefix(function, "core::") }

// ProviderCalls returns the whole names, such as provider::time::rfc3339_parse,
// of the providers' functions that an expression names, each once.
func ProviderCalls(expr hcl.Expression) (names []string) {
	native, ok := Native(expr).(hclsyntax.Expression)
	if !ok {
		return nil
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		if ok && strings.HasPrefix(call.Name, "provider::") && !slices.Contains(names, call.Name) {
			names = append(names, call.Name)
		}
		return nil
	})
	return names
}

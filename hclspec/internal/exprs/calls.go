package exprs

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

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

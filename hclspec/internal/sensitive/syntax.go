package sensitive

import (
	"iter"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
)

func visit(expr hcl.Expression, f func(hclsyntax.Node)) {
	if native, ok := exprs.Native(expr).(hclsyntax.Expression); ok {
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			f(node)
			return nil
		})
	}
}

// isLiteralIn reports whether text is written out in expr, as is the branch of
// a conditional that takes its mark from the other branch.
func isLiteralIn(expr hcl.Expression, text string) (found bool) {
	visit(expr, func(node hclsyntax.Node) {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok {
			for written := range funcs.Leaves(literal.Val) {
				found = found || written == text
			}
		}
	})
	return found
}

// sensitiveReads yields the marked texts that expr refers to, outside calls of nonsensitive.
func sensitiveReads(expr hcl.Expression, ctx *hcl.EvalContext) iter.Seq[string] {
	refs := expr.Variables()
	visit(expr, func(node hclsyntax.Node) {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && strings.TrimPrefix(call.Name, "core::") == "nonsensitive" {
			refs = slices.DeleteFunc(refs, func(ref hcl.Traversal) bool { return call.Range().Overlaps(ref.SourceRange()) })
		}
	})
	return func(yield func(string) bool) {
		for _, ref := range refs {
			value, _ := ref.TraverseAbs(ctx)
			for text, marked := range funcs.Leaves(value) {
				if marked && !yield(text) {
					return
				}
			}
		}
	}
}

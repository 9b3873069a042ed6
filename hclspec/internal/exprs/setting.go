package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A Setting is what an evaluator knows of the names in an expression. Its
// functions are given free references alone, never a loop's variables.
type Setting struct {
	// Memo, if set, serves all evaluations in which the references that do not vary
	// have the same values. It knows an expression by its address.
	Memo *Memo
	// Varies reports whether a reference may have another value in the next evaluation.
	Varies func(hcl.Traversal) bool
	// Untyped, if set, reports whether a reference reads a state that has no schemas.
	Untyped func(hcl.Traversal) bool
	// WarnOfUntypedBranches is for a context whose unknown values will never be known.
	WarnOfUntypedBranches bool
	// Effects, if set, counts what functions have done that they must do again at
	// each call. A part of an expression during which it rises is not remembered.
	Effects func() int
	// ShareFiles lets Memo serve the calls that read files or render templates. It
	// is for while no file changes and nobody waits to hear of reads, and needs
	// Effects to count the impure calls in templates.
	ShareFiles bool
}

// Evaluate is the package's [Evaluate], with what the setting knows.
func (s Setting) Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if ctx != nil {
		expr = s.Memo.native(expr)
	}
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return expr.Value(ctx)
	}
	e := &evaluation{Setting: s}
	value, diags := e.measured(e.rewrite(native)).Value(ctx)
	if e.refusal != nil {
		return cty.DynamicVal, e.refusal
	}
	addHints(diags)
	return value, diags
}

func (s Setting) effects() int {
	if s.Effects == nil {
		return 0
	}
	return s.Effects()
}

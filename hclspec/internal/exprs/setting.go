package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// A Memo remembers the parts of expressions that are the same in every
// evaluation, so that the instances of a fleet share them. The zero value is ready.
type Memo struct{}

// A Setting is what an evaluator knows of the names in an expression. Its
// functions are given free references alone, never a loop's variables.
type Setting struct {
	// Memo, if set, serves all evaluations in which the references that do not vary
	// have the same values.
	Memo *Memo
	// Varies reports whether a reference may have another value in the next evaluation.
	Varies func(hcl.Traversal) bool
	// Untyped, if set, reports whether a reference reads a state that has no schemas.
	Untyped func(hcl.Traversal) bool
}

// Evaluate is the package's [Evaluate], with what the setting knows.
func (Setting) Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return Evaluate(expr, ctx)
}

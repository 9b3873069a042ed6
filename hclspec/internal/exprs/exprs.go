// Package exprs evaluates HCL expressions, wherever they stand: in a
// configuration, a .tf file, a template or a variable's value.
//
// It adds three things to HCL's own evaluation. Work and size are bounded. What
// loops and operators derive from a sensitive value is announced, through the
// context's "sensitive" function. And values from state, which has no schemas,
// compare as their provider's types would.
package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Evaluate is expr.Value. As there, a nil context takes JSON strings literally.
func Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if ctx != nil {
		expr = Native(expr)
	}
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return expr.Value(ctx)
	}
	e := &evaluation{}
	value, diags := e.measured(e.rewrite(native)).Value(ctx)
	if e.refusal != nil {
		return cty.DynamicVal, e.refusal
	}
	addHints(diags)
	return value, diags
}

// An evaluation works on its own copy of the syntax tree, so the nodes that it
// puts there can share state, and the original stays as it was parsed.
type evaluation struct {
	// inside is the loop whose body is being copied.
	inside     *loop
	iterations int
	// refusal ends the evaluation, whatever try or a conditional make of errors.
	refusal hcl.Diagnostics
}

// A custom node is another in all but its value.
type custom struct {
	hclsyntax.Expression
	value func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)
}

func (c *custom) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return c.value(ctx) }

// announced reports a marked result of arithmetic.
func announced(op hclsyntax.Expression) hclsyntax.Expression {
	return &custom{op, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, diags := op.Value(ctx)
		announce(value, ctx)
		return value, diags
	}}
}

func announce(value cty.Value, ctx *hcl.EvalContext) {
	for ; ctx != nil && value.IsMarked(); ctx = ctx.Parent() {
		if sensitive, ok := ctx.Functions["sensitive"]; ok {
			_, _ = sensitive.Call([]cty.Value{value}) // It takes any value.
			return
		}
	}
}

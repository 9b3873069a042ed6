// Package exprs evaluates HCL expressions, wherever they stand: in a
// configuration, a .tf file, a template or a variable's value.
//
// It adds three things to HCL's own evaluation. Work and size are bounded. What
// loops and operators derive from a sensitive value is announced, through the
// context's "sensitive" function. And under a [Setting], the instances of a fleet
// share the work that is the same for them, and values from a state without
// schemas compare as their provider's types would.
package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Evaluate is expr.Value. As there, a nil context takes JSON strings literally.
func Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return Setting{}.Evaluate(expr, ctx)
}

// An evaluation works on its own copy of the syntax tree, so the nodes that it
// puts there can share state, and the original stays as it was parsed.
type evaluation struct {
	Setting
	// inside is the loop whose body is being copied.
	inside *loop
	// scopes are the loops and splats around the node that is being copied.
	scopes []scope
	// reads are those of the nodes copied so far, so a node's own are a run of them.
	reads      []read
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

// UnwrapExpression lets a type, as in a call of convert, be read as it is written.
func (c *custom) UnwrapExpression() hcl.Expression { return c.Expression }

// visible keeps a bare reference in a custom node from being missed by a walk.
func visible(expr hclsyntax.Expression) hclsyntax.Expression {
	return &hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}
}

// settled stands for a node that has been evaluated.
func settled(expr hclsyntax.Expression, value cty.Value, diags hcl.Diagnostics) hclsyntax.Expression {
	return &custom{visible(expr), func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return value, diags }}
}

// evaluated returns a [settled] node, and its value, which is [cty.NilVal] if
// anything is wrong with it.
func evaluated(expr hclsyntax.Expression, ctx *hcl.EvalContext) (hclsyntax.Expression, cty.Value) {
	value, diags := expr.Value(ctx)
	if len(diags) > 0 {
		return settled(expr, value, diags), cty.NilVal
	}
	return settled(expr, value, nil), value
}

// announced reports a marked result of arithmetic.
func announced(op hclsyntax.Expression) hclsyntax.Expression {
	return &custom{op, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, diags := op.Value(ctx)
		announce(value, ctx)
		return value, diags
	}}
}

func announce(value cty.Value, ctx *hcl.EvalContext) {
	if !value.IsMarked() {
		return
	}
	if sensitive, ok := findFunction("sensitive", ctx); ok {
		_, _ = sensitive.Call([]cty.Value{value}) // It takes any value.
	}
}

func findFunction(name string, ctx *hcl.EvalContext) (function.Function, bool) {
	for ; ctx != nil; ctx = ctx.Parent() {
		if fn, ok := ctx.Functions[name]; ok {
			return fn, true
		}
	}
	return function.Function{}, false
}

// Package exprs evaluates HCL expressions, wherever they stand: in a
// configuration, a .tf file, a template or a variable's value.
//
// It adds three things to HCL's own evaluation. Work and size are bounded. What
// loops and operators derive from a sensitive value is announced, through the
// context's "sensitive" function. And values from state, which has no schemas,
// compare as their provider's types would.
package exprs

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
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
	return value, diags
}

// An evaluation works on its own copy of the syntax tree, so the nodes that it
// puts there can share state, and the original stays as it was parsed.
type evaluation struct {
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

// comparison gives a tuple or object from state the type of the list, set or
// map that it is compared with.
func comparison(op *hclsyntax.BinaryOpExpr) hclsyntax.Expression {
	leftLoose, rightLoose := readsState(op.LHS), readsState(op.RHS)
	if !leftLoose && !rightLoose {
		return op
	}
	return &custom{op, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		left, leftDiags := op.LHS.Value(ctx)
		right, rightDiags := op.RHS.Value(ctx)
		if leftLoose {
			left = shapedLike(left, right)
		}
		if rightLoose {
			right = shapedLike(right, left)
		}
		settled := *op
		settled.LHS = &hclsyntax.LiteralValueExpr{Val: left, SrcRange: op.LHS.Range()}
		settled.RHS = &hclsyntax.LiteralValueExpr{Val: right, SrcRange: op.RHS.Range()}
		value, diags := settled.Value(ctx)
		return value, slices.Concat(leftDiags, rightDiags, diags)
	}}
}

// readsState goes by the name: a resource type holds an underscore.
func readsState(expr hclsyntax.Expression) bool {
	return slices.ContainsFunc(expr.Variables(), func(ref hcl.Traversal) bool {
		root := ref.RootName()
		return root == "self" || root == "data" || root == "module" || len(ref) > 2 && strings.Contains(root, "_")
	})
}

func shapedLike(v, other cty.Value) cty.Value {
	if ty := v.Type(); (ty.IsTupleType() || ty.IsObjectType()) && other.Type().IsCollectionType() {
		if converted, err := convert.Convert(v, other.Type()); err == nil {
			return converted
		}
	}
	return v
}

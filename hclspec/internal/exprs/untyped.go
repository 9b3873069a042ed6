package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// untypedComparison gives a tuple or object from a state without schemas the type
// of the list, set or map that it is compared with.
func untypedComparison(op *hclsyntax.BinaryOpExpr, leftUntyped, rightUntyped bool) hclsyntax.Expression {
	return &custom{op, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		left, leftDiags := op.LHS.Value(ctx)
		right, rightDiags := op.RHS.Value(ctx)
		if leftUntyped {
			left = shapedLike(left, right)
		}
		if rightUntyped {
			right = shapedLike(right, left)
		}
		typed := *op
		typed.LHS, typed.RHS = settled(op.LHS, left, leftDiags), settled(op.RHS, right, rightDiags)
		return typed.Value(ctx)
	}}
}

func shapedLike(v, other cty.Value) cty.Value {
	if ty := v.Type(); (ty.IsTupleType() || ty.IsObjectType()) && other.Type().IsCollectionType() {
		if converted, err := convert.Convert(v, other.Type()); err == nil {
			return converted
		}
	}
	return v
}

// typedNull gives a type to a null that contains is to look for. The function
// refuses a null without one, as all are in a state without schemas, and they keep
// so through locals and variables. It changes no result that is not an error.
func typedNull(sought hclsyntax.Expression) hclsyntax.Expression {
	return &custom{visible(sought), func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, diags := sought.Value(ctx)
		if value.IsNull() && value.Type() == cty.DynamicPseudoType {
			value = cty.NullVal(cty.String).WithSameMarks(value)
		}
		return value, diags
	}}
}

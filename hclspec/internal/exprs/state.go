package exprs

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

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

// typeSought gives a type to a null that contains is to look for. The function
// refuses a null without one, as all are in state.
func typeSought(call *hclsyntax.FunctionCallExpr) {
	if strings.TrimPrefix(call.Name, "core::") != "contains" || len(call.Args) != 2 || len(call.Args[1].Variables()) == 0 {
		return
	}
	sought := call.Args[1]
	call.Args[1] = &custom{sought, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, diags := sought.Value(ctx)
		if value.IsNull() && value.Type() == cty.DynamicPseudoType {
			value = cty.NullVal(cty.String).WithSameMarks(value)
		}
		return value, diags
	}}
}

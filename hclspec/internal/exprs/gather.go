package exprs

import (
	"iter"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Gather makes a tuple or object into a list or map, if that does not change
// what converting it to ty gives. cty would compare the type of each element with
// that of every other, which for a fleet takes seconds.
func Gather(v cty.Value, ty cty.Type) cty.Value {
	bare, marks := v.Unmark()
	if !bare.IsKnown() || bare.IsNull() {
		return v
	}
	switch from := bare.Type(); {
	case from.IsTupleType() && isListOrSet(ty) && areAlike(slices.Values(from.TupleElementTypes()), ty.ElementType()):
		return cty.ListVal(bare.AsValueSlice()).WithMarks(marks)
	case from.IsObjectType() && ty.IsMapType() && areAlike(maps.Values(from.AttributeTypes()), ty.ElementType()):
		return cty.MapVal(bare.AsValueMap()).WithMarks(marks)
	}
	return v
}

func isListOrSet(ty cty.Type) bool { return ty.IsListType() || ty.IsSetType() }

// areAlike reports whether there are types, and all are one primitive type that want allows.
func areAlike(types iter.Seq[cty.Type], want cty.Type) (alike bool) {
	for ty := range types {
		if want == cty.DynamicPseudoType {
			want = ty
		}
		if !ty.IsPrimitiveType() || !ty.Equals(want) {
			return false
		}
		alike = true
	}
	return alike
}

// gathering applies [Gather] to a call's arguments, before HCL converts them.
func gathering(call *hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	return &custom{call, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		fn, ok := findFunction(call.Name, ctx)
		if !ok || call.ExpandFinal {
			return call.Value(ctx)
		}
		gathered := *call
		gathered.Args = slices.Clone(call.Args)
		for i, arg := range call.Args {
			if ty := parameterType(fn, i); ty.IsCollectionType() {
				gathered.Args[i] = gatheredAs(ty, arg)
			}
		}
		return gathered.Value(ctx)
	}}
}

func gatheredAs(ty cty.Type, expr hclsyntax.Expression) hclsyntax.Expression {
	return &custom{visible(expr), func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, diags := expr.Value(ctx)
		return Gather(value, ty), diags
	}}
}

func parameterType(fn function.Function, i int) cty.Type {
	if params := fn.Params(); i < len(params) {
		return params[i].Type
	}
	if rest := fn.VarParam(); rest != nil {
		return rest.Type
	}
	return cty.DynamicPseudoType
}

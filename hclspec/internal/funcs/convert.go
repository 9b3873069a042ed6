package funcs

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/exprs"
)

func conversions() table {
	apply := func(f func(cty.Value) cty.Value) function.Function {
		return define(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
			return f(args[0]), nil
		}, raw(dynamic("value")))
	}
	return table{
		"sensitive":       apply(func(v cty.Value) cty.Value { return v.Mark(Sensitive) }),
		"nonsensitive":    apply(nonsensitive),
		"issensitive":     apply(isSensitive),
		"ephemeralasnull": apply(func(v cty.Value) cty.Value { return v }), // nothing is ephemeral here
		"tobool":          to(cty.Bool),
		"tolist":          to(cty.List(cty.DynamicPseudoType)),
		"tomap":           to(cty.Map(cty.DynamicPseudoType)),
		"tonumber":        to(cty.Number),
		"toset":           to(cty.Set(cty.DynamicPseudoType)),
		"tostring":        to(cty.String),
		"convert":         define(cty.DynamicPseudoType, convertTo, unmarked(raw(dynamic("value"))), param("type", customdecode.ExpressionType)),
		"try":             variadic(cty.DynamicPseudoType, try, new(param("expressions", customdecode.ExpressionClosureType))),
	}
}

func to(ty cty.Type) function.Function {
	return define(cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
		v, err := Convert(args[0], ty, nil)
		switch {
		case err == nil:
			return v, nil
		case args[0].Type() == cty.String && !args[0].IsMarked() && args[0].IsKnown() && !args[0].IsNull():
			return v, safef(0, "cannot convert %q to %s", args[0].AsString(), ty.FriendlyNameForConstraint())
		}
		return v, safef(0, "cannot convert this %s to %s", args[0].Type().FriendlyName(), ty.FriendlyNameForConstraint())
	}, raw(dynamic("v")))
}

func convertTo(args []cty.Value) (cty.Value, error) {
	ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(customdecode.ExpressionFromVal(args[1]))
	if diags.HasErrors() {
		return cty.NilVal, safef(1, "%s", describe(diags, false))
	}
	v, err := Convert(args[0], ty, defaults)
	if err != nil {
		return v, function.NewArgError(0, err)
	}
	return v, nil
}

// Variables is expr.Variables without the type keywords in calls of convert,
// which HCL takes for references.
func Variables(expr hcl.Expression) []hcl.Traversal {
	refs := expr.Variables()
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return refs
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && strings.TrimPrefix(call.Name, "core::") == "convert" && len(call.Args) == 2 {
			refs = slices.DeleteFunc(refs, func(ref hcl.Traversal) bool { return call.Args[1].Range().Overlaps(ref.SourceRange()) })
		}
		return nil
	})
	return refs
}

// TypeConstraint reads the type of a variable, which may be a bare list or map.
func TypeConstraint(expr hcl.Expression) (cty.Type, *typeexpr.Defaults, hcl.Diagnostics) {
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil, nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil, nil
	}
	return typeexpr.TypeConstraintWithDefaults(expr)
}

// Convert fills in the defaults of optional attributes, if any, and converts v to ty.
func Convert(v cty.Value, ty cty.Type, defaults *typeexpr.Defaults) (cty.Value, error) {
	if defaults != nil && !v.IsNull() {
		v = defaults.Apply(v)
	}
	return convert.Convert(exprs.Gather(v, ty), ty)
}

// try evaluates each choice once. HCL's own evaluates them twice, which doubles
// the work at each level of nesting.
func try(args []cty.Value) (cty.Value, error) {
	if len(args) == 0 {
		return cty.NilVal, errors.New("at least one argument is required")
	}
	var failures []string
	for _, arg := range args {
		v, diags := customdecode.ExpressionClosureFromVal(arg).Value()
		switch {
		case diags.HasErrors():
			failures = append(failures, describe(diags, false))
		case v.IsWhollyKnown():
			return v, nil
		default:
			// It may yet fail, once it is known.
			_, marks := v.UnmarkDeep()
			return cty.DynamicVal.WithMarks(marks), nil
		}
	}
	return cty.NilVal, errors.New("no expression succeeded:\n- " + strings.Join(failures, "\n- "))
}

// describe words the first error for use within another diagnostic. It leaves
// out the detail if the source is secret, or if the detail quotes a value.
func describe(diags hcl.Diagnostics, secret bool) string {
	for _, d := range diags {
		if d.Severity != hcl.DiagError {
			continue
		}
		message := d.Summary
		if !secret && d.Summary != "Duplicate object key" {
			message += "; " + strings.TrimSuffix(d.Detail, ".")
		}
		if d.Subject != nil {
			message = d.Subject.String() + ": " + message
		}
		return message
	}
	return ""
}

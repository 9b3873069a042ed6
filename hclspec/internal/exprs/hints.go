package exprs

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
)

// Bounds on the work for a mistake that every element of a loop, or every instance, meets.
const (
	maxHinted = 20
	maxKeys   = 500
)

// addHints says what does exist, in HCL's errors about what does not.
func addHints(diags hcl.Diagnostics) {
	for _, d := range diags[:min(len(diags), maxHinted)] {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](d); ok && call.CalledFunctionNamespace() == "" {
			diag.SetHint(d, diag.Suggest(call.CalledFunctionName(), functionNames(d.EvalContext)))
		} else if d.Subject != nil && (d.Summary == "Unsupported attribute" || d.Summary == "Invalid index") {
			d.Detail += contents(failedStep(d.Expression, *d.Subject, d.EvalContext))
		}
	}
}

func functionNames(ctx *hcl.EvalContext) (names []string) {
	for ; ctx != nil; ctx = ctx.Parent() {
		names = slices.AppendSeq(names, maps.Keys(ctx.Functions))
	}
	return names
}

// failedStep returns the value in which the step at a place looked, and the
// attribute that it sought, if it was one.
func failedStep(expr hcl.Expression, at hcl.Range, ctx *hcl.EvalContext) (within cty.Value, attribute string) {
	var steps hcl.Traversal
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		within, _ = expr.Traversal[:1].TraverseAbs(ctx)
		steps = expr.Traversal[1:]
	case *hclsyntax.RelativeTraversalExpr:
		within, steps = referred(expr.Source, ctx), expr.Traversal
	case *hclsyntax.IndexExpr:
		return referred(expr.Collection, ctx), ""
	}
	for _, step := range steps {
		if step.SourceRange() == at {
			name, _ := step.(hcl.TraverseAttr)
			return within, name.Name
		}
		within, _ = step.TraversalStep(within)
	}
	return cty.DynamicVal, ""
}

// referred evaluates an expression again, unless that could call a function.
func referred(expr hclsyntax.Expression, ctx *hcl.EvalContext) cty.Value {
	if !isReference(expr) {
		return cty.DynamicVal
	}
	value, _ := expr.Value(ctx)
	return value
}

func isReference(expr hclsyntax.Expression) bool {
	switch expr := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return isReference(expr.Source)
	case *hclsyntax.IndexExpr:
		return isReference(expr.Collection) && isReference(expr.Key)
	}
	return false
}

// contents describes a value that lacks what was sought. The keys of a
// sensitive one may be secrets.
func contents(v cty.Value, attribute string) string {
	if v.IsMarked() || !v.IsKnown() || v.IsNull() {
		return ""
	}
	switch ty := v.Type(); {
	case ty.IsTupleType() && attribute != "":
		return fmt.Sprintf(" It is a list: write [0].%s for one element, or [*].%[1]s for all.", attribute)
	case (ty.IsTupleType() || ty.IsListType()) && attribute == "":
		return fmt.Sprintf(" Its length is %d.", v.LengthInt())
	case (ty.IsObjectType() || ty.IsMapType()) && v.LengthInt() <= maxKeys:
		keys := slices.Sorted(maps.Keys(v.AsValueMap()))
		if hint := diag.Suggest(attribute, keys); hint != "" {
			return hint
		}
		return " Its keys are: " + diag.FirstFew(keys) + "."
	}
	return ""
}

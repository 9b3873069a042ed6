package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/sensitive"
)

// checkTargetUses finds the mistakes that evaluation misses while a target's
// instances are unknown.
func checkTargetUses(uses *config.Uses) (diags hcl.Diagnostics) {
	for _, use := range uses.Targets {
		t := use.Target
		if use.Key != nil {
			if key, _ := use.Key.Value(nil); key.RawEquals(cty.StringVal("captured")) {
				diags = append(diags, diag.Error(use.Range, "Missing instance key",
					"%s has several instances, so name one: %s.%s[KEY].captured", t.Address(), t.Root, t.Name)...)
			}
		}
		if names, complete := t.CaptureNames(); complete && use.Name != "" && !slices.Contains(names, use.Name) {
			diags = append(diags, diag.Error(use.Range, "Unknown captured value",
				"No step of %s has capture = %q.%s", t.Address(), use.Name, diag.Suggest(use.Name, names))...)
		}
	}
	return diags
}

// explain rewords HCL's errors about a missing attribute of captured or self, and
// drops those that only repeat what checkTargetUses found.
func (s *Scope) explain(expr hcl.Expression, diags hcl.Diagnostics) (better hcl.Diagnostics) {
	uses, found := s.evaluator.Config.Uses(expr), s.evaluator.referencesOf(expr).diags
	for _, d := range diags {
		missing := d.Summary == "Unsupported attribute" && d.Subject != nil
		if !missing || !slices.ContainsFunc(found, func(f *hcl.Diagnostic) bool { return f.Subject != nil && f.Subject.Overlaps(expr.Range()) }) {
			better = append(better, s.reword(d, missing, uses))
		}
	}
	return better
}

func (s *Scope) reword(d *hcl.Diagnostic, missing bool, uses *config.Uses) *hcl.Diagnostic {
	for _, use := range uses.Captured {
		if own := s.bound["captured"]; missing && use.Range.Overlaps(*d.Subject) && own.Type().IsObjectType() && !own.Type().HasAttribute(use.Name) {
			return diag.Error(use.Range, "Unknown captured value", "No earlier step of this instance that will run has capture = %q.%s",
				use.Name, diag.Suggest(use.Name, slices.Collect(maps.Keys(own.Type().AttributeTypes()))))[0]
		}
	}
	if ref, ok := d.Expression.(*hclsyntax.ScopeTraversalExpr); ok && missing && ref.Traversal.RootName() == "self" && s.bound["self"] == cty.NilVal {
		return diag.Error(*d.Subject, d.Summary, "%s Here self is only what TFPROV_SELF holds.", d.Detail)[0]
	}
	for _, use := range uses.Targets {
		if missing && use.Name != "" && strings.Contains(d.Detail, strconv.Quote(use.Name)) {
			return diag.Error(*d.Subject, "Unknown captured value",
				"No step of %s that will run has capture = %q. Check its enabled and when arguments.", use.Target.Address(), use.Name)[0]
		}
	}
	return d
}

// Sketch evaluates an expression as far as it can: the unknown parts of its
// strings read [sensitive.Unknown].
func (s *Scope) Sketch(expr hcl.Expression) cty.Value {
	ctx, _ := s.context(expr)
	return sketch(expr, ctx)
}

func sketch(expr hcl.Expression, ctx *hcl.EvalContext) cty.Value {
	value, _ := exprs.Evaluate(expr, ctx)
	if value.IsWhollyKnown() {
		return value
	}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		elements := make([]cty.Value, len(expr.Exprs))
		for i, element := range expr.Exprs {
			elements[i] = sketch(element, ctx)
		}
		return cty.TupleVal(elements)
	case *hclsyntax.TemplateExpr:
		filled := &hclsyntax.TemplateExpr{}
		for _, part := range expr.Parts {
			text := sketch(part, ctx)
			if !text.IsWhollyKnown() {
				text = cty.StringVal(sensitive.Unknown)
			}
			filled.Parts = append(filled.Parts, &hclsyntax.LiteralValueExpr{Val: text})
		}
		value, _ = filled.Value(ctx)
	}
	return value
}

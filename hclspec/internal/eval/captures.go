package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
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

// explain rewords HCL's errors about a missing attribute of captured, a target or self.
func (s *Scope) explain(expr hcl.Expression, diags hcl.Diagnostics) (better hcl.Diagnostics) {
	for _, d := range diags {
		if d.Subject != nil {
			d = s.module.evaluator.hintOfMaker(s.reword(d, s.Uses(expr)))
		}
		better = append(better, d)
	}
	return better
}

func (s *Scope) reword(d *hcl.Diagnostic, uses *config.Uses) *hcl.Diagnostic {
	for _, use := range uses.Captured {
		if own := s.bound["captured"].Type(); use.NameRange == *d.Subject && own.IsObjectType() {
			return diag.Error(use.Range, "Unknown captured value", "No earlier step of this instance that will run has capture = %q.%s",
				use.Name, diag.Suggest(use.Name, slices.Collect(maps.Keys(own.AttributeTypes()))))[0]
		}
	}
	for _, use := range uses.Targets {
		if use.NameRange == *d.Subject {
			return diag.Error(*d.Subject, "Unknown captured value",
				"No step of %s that will run has capture = %q. Check its enabled and when arguments.", use.Target.Address(), use.Name)[0]
		}
	}
	ref, isReference := d.Expression.(*hclsyntax.ScopeTraversalExpr)
	if isReference && ref.Traversal.RootName() == "self" && s.bound["self"] == cty.NilVal && s.instance == nil {
		return diag.Error(*d.Subject, d.Summary, "%s Here self is only what TFPROV_SELF holds.", d.Detail)[0]
	}
	return d
}

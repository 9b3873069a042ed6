package hclspec

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/plan"
)

// planWithTypes makes a plan with providers' types, and holds it against one without.
// Files that were written for the latter go on working, or say where they now differ.
func planWithTypes(opts eval.Options, makePlan func(eval.Options) (*plan.Plan, hcl.Diagnostics)) (*plan.Plan, hcl.Diagnostics) {
	opts.Tally = &eval.Tally{}
	typed, diags := makePlan(opts)
	if opts.Tally.Retyped == 0 {
		return typed, diags
	}
	opts.WithoutTypes = true
	untyped, untypedDiags := makePlan(opts)
	switch {
	case untypedDiags.HasErrors():
		return typed, diags
	case diags.HasErrors():
		return untyped, append(untypedDiags, excused(diags)...)
	case opts.Tally.Impure > 0:
		return typed, diags // The two would differ anyway.
	}
	return typed, append(diags, warnOfDifference(typed, untyped)...)
}

func excused(diags hcl.Diagnostics) (warnings hcl.Diagnostics) {
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			warning := diag.AsWarning(d)
			warning.Detail += "\n\nTerraform would refuse this for its provider's types. tfprov has taken all lists and sets " +
				"from state as tuples instead, and maps as objects. Convert the value, as with tolist()."
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// warnOfDifference names the first instance that two plans do not have alike.
func warnOfDifference(typed, untyped *plan.Plan) hcl.Diagnostics {
	others := map[string]*plan.Instance{}
	for _, t := range untyped.Targets {
		for _, in := range t.Instances {
			others[in.Address] = in
		}
	}
	isAlike := func(a, b *plan.Step) bool { return a.Disabled == b.Disabled && slices.Equal(a.Arguments, b.Arguments) }
	for _, t := range typed.Targets {
		for _, in := range t.Instances {
			other := others[in.Address]
			if other == nil || other.Triggers != in.Triggers || !slices.EqualFunc(in.Steps, other.Steps, isAlike) {
				return diag.Warning(hcl.Range{}, "Steps depend on providers' types",
					"The steps of %s are as Terraform would evaluate them. Where the types are not known, as in a folder that is not initialised "+
						"or for an older tfprov, they are different, and -changed runs them again. The usual causes are a for over a set, which "+
						"toset() settles, and a list compared with [], which is never equal: use length().", in.Address)
			}
		}
	}
	return nil
}

package hclspec

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/locate"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/plan"
)

// StepType returns the type of a provisioner block that Terraform has evaluated
// for a plugin. It is an object, and its attributes that are objects are nested blocks.
func StepType(kind plan.Kind) cty.Type { return schema.StepType(kind) }

// ValidateStep checks a block of [StepType], parts of which may be unknown.
//
// The Filename of a diagnostic's Subject names the argument, as in "inline" or
// "reconnect.port". Its Detail begins with where the .tf files seem to have that.
func (l *Loader) ValidateStep(kind plan.Kind, step cty.Value) hcl.Diagnostics {
	opts, diags := l.options(nil)
	block, more := config.DecodeEvaluated(kind, emptyAsUnknown(step), cty.DynamicVal)
	diags = l.present(slices.Concat(diags, more, l.planner(opts, &eval.Unknowns{}, false).ValidateLone(block)))
	if len(diags) == 0 {
		return nil
	}
	written := locate.Find(opts.Root.Written(), kind, step)
	for _, d := range diags {
		d.Detail = written.Describe(d.Subject) + "\n\n" + d.Detail
	}
	return diags
}

// emptyAsUnknown leaves empty texts to be checked when the step runs. Terraform also
// validates a resource whose count is 0, where they stand for what is not used.
func emptyAsUnknown(step cty.Value) cty.Value {
	changed, _ := cty.Transform(step, func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.RawEquals(cty.StringVal("")) {
			return cty.UnknownVal(cty.String), nil
		}
		return v, nil
	})
	return changed
}

// PlanStep plans such a block alone. The connection is a map of strings, or null.
// Diagnostics name its arguments as in "connection.host".
func (l *Loader) PlanStep(kind plan.Kind, step, connection cty.Value) (*plan.Plan, hcl.Diagnostics) {
	opts, diags := l.options(nil)
	block, undecoded := config.DecodeEvaluated(kind, step, connection)
	targets, more := l.planner(opts, eval.FromState(l.sources), l.opts.Destroy).PlanLone(block)
	return l.finish(&plan.Plan{Targets: targets}, slices.Concat(diags, undecoded, more))
}

package hclspec

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/planner"
	"tfprov/hclspec/plan"
)

// apply is the Terraform plan of [Options.TFPlan], with the sources of its two sides.
type apply struct {
	planner.Apply
	before, after *eval.Stored
}

func (l *Loader) readApply(opts eval.Options) (*apply, hcl.Diagnostics) {
	tfplan, err := l.sources.Plan()
	if err != nil {
		return nil, diag.Error(hcl.Range{}, "Cannot use the Terraform plan", "tfprov %s", err)
	}
	a := &apply{before: eval.FromPlan(l.sources, tfplan, eval.Before), after: eval.FromPlan(l.sources, tfplan, eval.After)}
	a.Plan = tfplan
	a.Before = l.planner(opts, a.before, true)
	a.BeforeButVariables = l.planner(opts, eval.FromPlan(l.sources, tfplan, eval.BeforeButVariables), true)
	a.After = l.planner(opts, a.after, false)
	a.NoState = l.planner(opts, eval.FromPlan(l.sources, tfplan, eval.NoState), false)
	if !opts.TerraformRules {
		a.AfterButNew = l.planner(opts, eval.FromPlan(l.sources, tfplan, eval.AfterButNew), false)
	}
	return a, nil
}

// planAroundApply is [Loader.Plan] for a Terraform plan.
func (l *Loader) planAroundApply(opts eval.Options) (*plan.Plan, hcl.Diagnostics) {
	a, diags := l.readApply(opts)
	if a == nil {
		return nil, diags
	}
	if l.opts.Destroy {
		targets, diags := a.Drain()
		return &plan.Plan{Targets: targets}, append(diags, l.review(a.before)...)
	}
	targets, leaving, diags := a.Preview()
	return &plan.Plan{Targets: targets, AfterApply: true, Leaving: leaving}, append(diags, l.review(a.after)...)
}

// rerunAroundApply is [Loader.Rerun] for a Terraform plan.
func (l *Loader) rerunAroundApply(opts eval.Options, addresses []string) (*plan.Plan, hcl.Diagnostics) {
	a, diags := l.readApply(opts)
	if a == nil {
		return nil, diags
	}
	// An address may name what only one side has, and then the other has nothing to do for it.
	source, other := a.after, a.before
	if l.opts.Destroy {
		source, other = other, source
	}
	onThisSide := func(addresses []string) []string {
		return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return source.Lacks(address) && !other.Lacks(address) })
	}
	resources, diags := source.Resolve(onThisSide(addresses), onThisSide(l.opts.Excludes))
	planResources := a.PreviewRerun
	if l.opts.Destroy {
		planResources = a.DrainRerun
	}
	targets, more := planResources(resources)
	return &plan.Plan{Targets: targets, AfterApply: !l.opts.Destroy}, slices.Concat(diags, more, l.review(source))
}

package planner

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/plan"
)

// PlanLone evaluates a target of one instance that belongs to no configuration.
func (p *Planner) PlanLone(block *config.Target) ([]*plan.Target, hcl.Diagnostics) {
	built := p.build(p.loneInstance(block))
	return []*plan.Target{{Address: built.Address, Instances: []*plan.Instance{built}}}, p.diags.All()
}

// ValidateLone is [Planner.Validate] for such a target.
func (p *Planner) ValidateLone(block *config.Target) hcl.Diagnostics {
	p.everyStep = true
	p.check(p.loneInstance(block), false)
	return p.diags.All()
}

func (p *Planner) loneInstance(block *config.Target) *instance {
	return p.newInstance(block, block.Address(), cty.NilVal, p.eval.Scope())
}

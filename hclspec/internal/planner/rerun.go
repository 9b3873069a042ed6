package planner

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/plan"
)

// Rerun evaluates the resources' own provisioners, given dependencies first.
func (p *Planner) Rerun(resources []eval.Resource) ([]*plan.Target, hcl.Diagnostics) {
	var targets []*plan.Target
	for _, r := range resources {
		instances, diags := p.resourceInstances(r)
		if diags.HasErrors() {
			return nil, diags
		}
		t := &plan.Target{Address: r.Address}
		for _, in := range instances {
			if p.inShard(in) {
				t.Instances = append(t.Instances, p.build(in))
			}
		}
		targets = append(targets, t)
	}
	planned := slices.Clone(targets)
	if p.opts.Destroy {
		slices.Reverse(targets)
	}
	targets, diags := p.finish(targets)
	keepOrder(targets, resourceTies(resources, planned))
	if len(resources) > 1 {
		diags = p.withStopped(diags)
	}
	return targets, diags
}

func (p *Planner) resourceInstances(r eval.Resource) (instances []*instance, diags hcl.Diagnostics) {
	if p.resourceBlocks[r.DeclRange] == nil {
		p.resourceBlocks[r.DeclRange] = p.decodeResource(r)
	}
	if diags := p.checkInstanceCount(len(r.Instances), r.DeclRange); diags.HasErrors() {
		return nil, diags
	}
	for _, found := range r.Instances {
		in := p.newInstance(p.resourceBlocks[r.DeclRange], found.Address(), found.Key(), found.TerraformScope())
		in.object, in.plan.Triggers = found, stateTriggers(found)
		instances = append(instances, in)
	}
	return instances, nil
}

// withStopped says of each error what it keeps from running, so that the rest can be run without.
func (p *Planner) withStopped(diags hcl.Diagnostics) (told hcl.Diagnostics) {
	for _, d := range diags {
		own := *d
		if stopped := p.diags.MetBy(d); d.Severity == hcl.DiagError && len(stopped) > 0 {
			own.Detail += "\n\nThis stops " + diag.FirstFew(stopped) + "."
		}
		told = append(told, &own)
	}
	return told
}

func (p *Planner) decodeResource(r eval.Resource) *config.Target {
	block, diags := config.DecodeResource(r.DeclRange, r.Connection, r.Provisioners)
	if parts := strings.Split(r.Address, "."); len(parts) >= 2 {
		block.Header = `resource "` + parts[len(parts)-2] + `" "` + parts[len(parts)-1] + `"`
	}
	for _, text := range block.ConstantCredentials() {
		p.eval.Tracker.AddCredential(text)
	}
	p.diags.Add("", diags)
	return block
}

func stateTriggers(in *eval.Instance) string {
	for _, name := range []string{"triggers", "triggers_replace"} {
		if value, diags := hcl.GetAttr(in.Object.Value(), name, nil); !diags.HasErrors() && !value.IsNull() {
			return sensitive.Reveal(value)
		}
	}
	return ""
}

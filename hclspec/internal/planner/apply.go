package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/plan"
)

// Apply plans around a Terraform plan that has yet to be applied. Each planner has
// the [eval.View] of its name, and Before plans the destroy steps.
type Apply struct {
	Plan                                *inputs.Plan
	Before, After, AfterButNew, NoState *Planner

	// newAddresses says, for each text in an object that comes or goes, what happens to that.
	newAddresses map[string]string
}

// Preview returns what a run would do after the apply, and the instances with
// destroy steps that the apply takes away.
func (a *Apply) Preview() (targets []*plan.Target, leaving []string, diags hcl.Diagnostics) {
	if !a.Plan.RemovesAll {
		targets, diags = a.After.Plan()
		a.markNewHosts(targets)
	}
	chosen, doubts := a.leaving()
	for _, c := range chosen {
		for _, in := range c.instances {
			if a.Before.inShard(in) {
				leaving = append(leaving, in.plan.Address)
			}
		}
	}
	if diags.HasErrors() {
		return targets, leaving, diags
	}
	for _, doubt := range doubts {
		warning := *doubt
		warning.Severity = hcl.DiagWarning
		diags = append(diags, &warning)
	}
	return targets, leaving, diags
}

// PreviewRerun is [Apply.Preview] for the provisioners of resources that After has.
func (a *Apply) PreviewRerun(resources []eval.Resource) ([]*plan.Target, hcl.Diagnostics) {
	targets, diags := a.After.Rerun(resources)
	a.markNewHosts(targets)
	return targets, diags
}

func (a *Apply) markNewHosts(targets []*plan.Target) {
	for _, t := range targets {
		for _, planned := range t.Instances {
			in := a.After.instances[planned]
			for i, s := range in.stages[false].slots {
				if step := planned.Steps[i]; !step.Disabled && step.Kind != plan.KindLocalExec {
					step.NewHost = a.whyNewHost(s, step.Connection)
				}
			}
		}
	}
}

// whyNewHost says why a step's host cannot be asked before the apply, or returns "".
// The connection is nil if it is not known.
func (a *Apply) whyNewHost(s *slot, conn *plan.Connection) string {
	in := s.instance
	switch {
	case in.object != nil && in.object.Object.Fate != inputs.Kept:
		return fateOf(in.object.Address(), in.object.Object.Fate)
	case conn == nil && s.waitsForApply:
		return "its connection is known only after the apply"
	case conn == nil:
		return ""
	case a.addresses()[conn.Host] != "":
		return a.addresses()[conn.Host]
	case a.comesFromNewObject(s):
		return "its host is new, or will be replaced"
	}
	return ""
}

func fateOf(address string, fate inputs.Fate) string {
	verbs := map[inputs.Fate]string{inputs.Created: "created", inputs.Replaced: "replaced", inputs.Removed: "removed"}
	return fmt.Sprintf("%s will be %s", address, verbs[fate])
}

// addresses finds the hosts whose address outlasts them, such as a floating one.
func (a *Apply) addresses() map[string]string {
	if a.newAddresses != nil {
		return a.newAddresses
	}
	a.newAddresses = map[string]string{}
	for _, r := range slices.Concat(a.Plan.Before.Resources, a.Plan.After.Resources) {
		// These only hold addresses, and are no machines.
		if strings.HasPrefix(r.Resource, "terraform_data.") || strings.HasPrefix(r.Resource, "null_resource.") {
			continue
		}
		for _, object := range r.Instances {
			if object.Fate == inputs.Kept || object.Fate == inputs.Released {
				continue
			}
			for text := range funcs.Leaves(object.Value()) {
				a.newAddresses[text] = fateOf(r.String()+object.Key.String()+", which has its address,", object.Fate)
			}
		}
	}
	return a.newAddresses
}

// comesFromNewObject reports whether a connection that After knows is made from a new or replaced object.
func (a *Apply) comesFromNewObject(s *slot) bool {
	if a.AfterButNew == nil {
		return false
	}
	blind := a.AfterButNew.twin(s.instance)
	if blind == nil {
		// Its key is made from such an object, or another's is.
		return a.Before.twin(s.instance) == nil
	}
	slots, _ := a.AfterButNew.slots(blind, s.block.Destroy)
	if s.index >= len(slots) || slots[s.index].block != s.block {
		return true
	}
	e := a.AfterButNew.newEvaluation(slots[s.index], nil)
	e.connect()
	return e.connectionUnknown
}

// twin returns this planner's instance at the address of another's, or nil.
func (p *Planner) twin(in *instance) *instance {
	t := p.expand(in.block)
	key, keyed := keyText(in.key)
	switch {
	case t.vague:
		return nil
	case keyed:
		return t.byKey[key]
	case len(t.instances) == 1:
		return t.instances[0]
	}
	return nil
}

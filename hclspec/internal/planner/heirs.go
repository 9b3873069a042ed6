package planner

import (
	"fmt"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/plan"
)

// heirs returns, for present instances, the one that the apply puts in their place:
// on the host that only they have, or with the destroy steps that only they have.
// Such an instance has only changed its key, as when a list shifts.
func (a *Apply) heirs(before, after *target) map[*instance]*instance {
	holders := map[string][]*instance{}
	for _, in := range before.instances {
		for _, place := range a.Before.places(in) {
			holders[place] = append(holders[place], in)
		}
	}
	heirs := map[*instance]*instance{}
	for _, in := range after.instances {
		// Without a twin there, a host only counts as new.
		if a.hasNewHost(in) && a.AfterButNew.twin(in) != nil {
			continue
		}
		for _, place := range a.After.places(in) {
			if len(holders[place]) == 1 {
				heirs[holders[place][0]] = in
			}
		}
	}
	return heirs
}

// places tells what an instance acts on: its host, and that with its destroy steps.
func (p *Planner) places(in *instance) (places []string) {
	var place string
	if s, conn := p.firstRemote(in); conn != nil {
		place = fmt.Sprintf("%q %d %q", conn.Host, conn.Port, conn.Bastion.Host)
		places = append(places, place)
	} else if s != nil {
		return nil
	}
	slots, _ := p.slots(in, true)
	for _, s := range slots {
		e := p.evaluate(s, nil)
		for _, attr := range config.InOrder(s.block.Args) {
			if arg, ok := e.arguments[attr.Name]; ok {
				place += "\n" + sensitive.Reveal(arg.Value)
			}
		}
	}
	return append(places, place+"\n")
}

// firstRemote returns the first step, destroy steps first, that has a connection. That is nil if it is not known.
func (p *Planner) firstRemote(in *instance) (*slot, *plan.Connection) {
	for _, destroy := range []bool{true, false} {
		slots, _ := p.slots(in, destroy)
		for _, s := range slots {
			if !s.disabled && s.kind != plan.KindLocalExec {
				return s, p.knownConnections(s)[0]
			}
		}
	}
	return nil, nil
}

func (a *Apply) hasNewHost(in *instance) bool {
	s, conn := a.After.firstRemote(in)
	return s != nil && a.whyNewHost(s, conn) != ""
}

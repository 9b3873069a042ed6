package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/plan"
)

// planned returns the step as the plan holds it.
func (e *evaluation) planned() *plan.Step {
	sendsNewFile := slices.ContainsFunc(e.slot.files, e.planner.awaitsApply)
	if len(e.unknown) == 0 && !sendsNewFile || e.diags.HasErrors() {
		e.slot.settled = map[*hcl.Attribute]argument{} // Nothing will ask again.
		return e.step
	}
	pending := &plan.Pending{Needs: e.needs(e.unknown), AfterApply: sendsNewFile || slices.ContainsFunc(e.unknown, e.waitsForApply)}
	switch {
	case pending.AfterApply:
	case len(pending.Needs) == 0:
		e.report(notKnown(e.unknown[0].Name, e.unknown[0].Expr))
	default:
		pending.Resolver, pending.Identity = resolver{e.planner, e.slot}, e.identity()
	}
	step := &plan.Step{
		Kind: e.step.Kind, Name: e.step.Name, Source: e.step.Source, Arguments: e.step.Arguments, Capture: e.step.Capture,
		When: e.step.When, Once: e.step.Once, OnChange: e.step.OnChange, Includes: e.step.Includes, Pending: pending,
	}
	if !e.connectionUnknown {
		step.Connection = e.step.Connection
	}
	if f := e.step.File; f != nil && f.Download && e.arguments["destination"].Value.IsWhollyKnown() {
		step.Pending.DownloadTo = f.Destination
	}
	if f := e.step.File; f != nil {
		step.Pending.Exclude, step.Pending.KeepLinks = f.Exclude, f.KeepLinks
	}
	for _, file := range e.slot.files {
		step.Pending.Files = append(step.Pending.Files, file.path)
	}
	return step
}

// waitsForApply reports whether an unknown argument is so for want of an apply, and
// not of a captured value. One that lacks both has another identity than any in a record.
func (e *evaluation) waitsForApply(attr *hcl.Attribute) bool {
	return e.planner.foresees() && len(e.needs([]*hcl.Attribute{attr})) == 0
}

func (e *evaluation) identity() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s continue=%t\n", e.slot.kind, e.slot.block.ContinueOnFailure)
	if e.step.When != plan.WhenNoFailure {
		fmt.Fprintf(&text, "when %s\n", e.step.When)
	}
	for _, attr := range slices.SortedFunc(slices.Values(config.InOrder(e.slot.block.Args)), byName) {
		if attr.Name == "once" {
			// Adding it to a step that has run must not make that another step.
			continue
		}
		if arg, ok := e.arguments[attr.Name]; slices.Contains(e.unknown, attr) {
			fmt.Fprintf(&text, "%s from %s\n", attr.Name, e.own.Identity(attr.Expr))
			for _, ref := range e.needs([]*hcl.Attribute{attr}) {
				fmt.Fprintf(&text, "  with %s.%s\n", ref.Instance.Address, e.planner.producerOf(ref).captureName)
			}
		} else if ok {
			fmt.Fprintf(&text, "%s = %s\n", attr.Name, sensitive.Reveal(arg.Value))
		}
	}
	return text.String()
}

func byName(a, b *hcl.Attribute) int { return strings.Compare(a.Name, b.Name) }

// needs returns the captured values that arguments refer to.
func (e *evaluation) needs(attrs []*hcl.Attribute) (needs []plan.CaptureRef) {
	seen := map[*slot]bool{}
	add := func(s *stage, before int, use config.Captured) {
		for _, producer := range s.producers {
			isMeant := producer.block.Include == use.In && (use.Name == "" || use.Name == producer.captureName)
			if producer.index < before && isMeant && !seen[producer] {
				seen[producer] = true
				needs = append(needs, plan.CaptureRef{Instance: producer.instance.plan, Name: producer.capture.Name})
			}
		}
	}
	for _, attr := range attrs {
		uses := e.scopeOf(attr).Uses(attr.Expr)
		for _, use := range uses.Captured {
			add(e.slot.stage, e.slot.index, use)
		}
		for _, use := range uses.Targets {
			for _, in := range e.instancesOf(use) {
				// A target that captures nothing has not been laid out.
				if s := in.stages[e.planner.opts.Destroy]; s != nil {
					add(s, len(s.slots), use.Captured)
				}
			}
		}
	}
	return needs
}

func (e *evaluation) instancesOf(use *config.TargetUse) []*instance {
	t := e.planner.expand(use.Target)
	if !use.Captures {
		return nil
	}
	if use.Key == nil {
		return t.instances
	}
	// Only the files given can name a target.
	scope := e.own
	if e.slot.block.Include != nil {
		scope = e.outer
	}
	key, _ := scope.Eval(use.Key)
	text, known := keyText(key)
	if !known {
		return t.instances
	}
	if in := t.byKey[text]; in != nil {
		return []*instance{in}
	}
	return nil
}

type resolver struct {
	planner *Planner
	slot    *slot
}

// Resolve implements [plan.Resolver].
func (r resolver) Resolve(captured map[plan.CaptureRef]string) (*plan.Step, error) {
	p := r.planner
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.eval.Tracker.Publish()
	known := eval.Captures{}
	for ref, text := range captured {
		known[ref] = text
		if producer := p.producerOf(ref); producer != nil && producer.capture.Sensitive {
			p.eval.Tracker.Add(cty.StringVal(text).Mark(funcs.Sensitive))
		}
	}
	e := p.evaluate(r.slot, known)
	if !e.diags.HasErrors() && len(e.unknown) > 0 {
		e.report(diag.Error(e.unknown[0].Expr.Range(), "Captured value missing", "%s needs a value that was not captured.", e.unknown[0].Name))
	}
	if e.diags.HasErrors() {
		return nil, errors.Join(p.eval.Tracker.Scrub(e.diags).Errs()...)
	}
	return e.step, nil
}

func (p *Planner) producerOf(ref plan.CaptureRef) *slot {
	if in := p.instances[ref.Instance]; in != nil && in.stages[p.opts.Destroy] != nil {
		return in.stages[p.opts.Destroy].producer(ref.Name)
	}
	return nil
}

// checkProducers builds the instances that were not selected but capture
// something that is needed, and requires that their steps may run again.
func (p *Planner) checkProducers(targets []*plan.Target) {
	selected := map[*plan.Instance]bool{}
	var queue []*plan.Step
	for _, t := range targets {
		for _, in := range t.Instances {
			selected[in] = true
			queue = append(queue, in.Steps...)
		}
	}
	seen := map[plan.CaptureRef]bool{}
	for i := 0; i < len(queue); i++ {
		if queue[i].Pending == nil {
			continue
		}
		for _, ref := range queue[i].Pending.Needs {
			if selected[ref.Instance] || seen[ref] {
				continue
			}
			seen[ref] = true
			producer := p.producerOf(ref)
			queue = append(queue, p.build(producer.instance).Steps[producer.index])
			if !producer.capture.Rerun && p.leftOutBy != "" {
				p.diags.Add(ref.Instance.Address, diag.Error(producer.block.DeclRange, "Captured value left out by "+p.leftOutBy,
					"The step at %s:%d needs %q from %s, which is not selected. Select it too, "+
						"or set capture_rerun = true on this step if it is safe to run again by itself.",
					queue[i].Source.Filename, queue[i].Source.Line, ref.Name, ref.Instance.Address))
			}
		}
	}
}

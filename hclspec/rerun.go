package hclspec

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/plan"
)

// Rerun plans the provisioners that the addressed resources, or all those in
// the addressed modules, have in their .tf files.
func (l *Loader) Rerun(ctx context.Context, addresses []string) (*plan.Plan, hcl.Diagnostics) {
	l.sources.Context = ctx
	opts, diags := l.options(nil)
	if diags.HasErrors() {
		return nil, l.present(diags)
	}
	if l.opts.TFPlan != "" {
		return l.finish(l.rerunAroundApply(opts, addresses))
	}
	source := eval.FromState(l.sources)
	p := l.planner(opts, source, l.opts.Destroy)
	resources, unresolved := source.Resolve(addresses, l.opts.Excludes)
	targets, more := p.Rerun(resources)
	return l.finish(&plan.Plan{Targets: targets}, slices.Concat(diags, unresolved, more, l.review(source)))
}

// ListRerunnable returns what [Loader.Rerun] can run, in dependency order.
func (l *Loader) ListRerunnable(ctx context.Context) ([]Rerunnable, hcl.Diagnostics) {
	l.sources.Context = ctx
	source := eval.FromState(l.sources)
	opts, diags := l.options(nil)
	eval.New(opts, source)
	resources, more := source.List()

	var list []Rerunnable
	for _, r := range resources {
		// Mistakes in a block are reported when it is run.
		block, _ := config.DecodeResource(r.DeclRange, r.Connection, r.Provisioners)
		var kinds []plan.Kind
		for _, p := range block.Provisioners {
			if p.Destroy == l.opts.Destroy {
				kinds = append(kinds, p.Kind)
			}
		}
		for _, in := range r.Instances {
			if len(kinds) > 0 {
				list = append(list, Rerunnable{Address: in.Address(), Steps: kinds})
			}
		}
	}
	return list, l.present(append(diags, more...))
}

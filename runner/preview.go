package runner

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-multierror"

	"tfprov/hclspec/plan"
)

func (r *run) preview(ctx context.Context) (map[*plan.Instance]Verdict, error) {
	var all []*plan.Instance
	for _, target := range r.plan.Targets {
		all = append(all, target.Instances...)
	}
	verdicts := make(map[*plan.Instance]Verdict, len(all))
	r.each(all, func(p *plan.Instance) {
		verdict, err := r.newInstance(p).preview(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil {
			r.failures = multierror.Append(r.failures, fmt.Errorf("%s: %s", p.Address, r.secrets.Mask(err.Error())))
			return
		}
		verdicts[p] = verdict
	})
	return verdicts, r.failures.ErrorOrNil()
}

func (in *instance) preview(ctx context.Context) (Verdict, error) {
	defer in.report.beat()()
	defer in.logOut(ctx)
	if !in.run.opts.Changed && !in.run.opts.Resume {
		return Verdict{}, nil
	}
	found, err := in.journal.open(ctx, true)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Unchanged: found.Unchanged, Reason: found.Reason}
	for i := range in.plan.Steps {
		if found.Kept.IsDone(i) {
			verdict.Done = append(verdict.Done, i)
		}
	}
	return verdict, nil
}

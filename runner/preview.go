package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-multierror"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
)

func (r *run) preview(ctx context.Context) (map[*plan.Instance]Verdict, error) {
	verdicts, failed := map[*plan.Instance]Verdict{}, map[*plan.Instance]bool{}
	// The targets are in order, so each capture's instance has its verdict by the time it is needed.
	check := func(ref plan.CaptureRef) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		verdict, planned := verdicts[ref.Instance]
		i := producer(ref)
		if failed[ref.Instance] || planned && i >= 0 && !verdict.Unchanged && !slices.Contains(verdict.Done, i) {
			return nil
		}
		return r.captures.check(ref)
	}
	for _, target := range r.plan.Targets {
		r.each(target.Instances, func(p *plan.Instance) {
			verdict, err := r.newInstance(p).preview(ctx, check)
			r.mu.Lock()
			defer r.mu.Unlock()
			if err != nil {
				failed[p] = true
				r.failures = multierror.Append(r.failures, fmt.Errorf("%s: %s", p.Address, r.secrets.Mask(err.Error())))
				return
			}
			verdicts[p] = verdict
		})
	}
	return verdicts, r.failures.ErrorOrNil()
}

func (in *instance) preview(ctx context.Context, check func(plan.CaptureRef) error) (Verdict, error) {
	defer in.report.beat()()
	defer in.logOut(ctx)
	var found record.Verdict
	if in.run.opts.Changed || in.run.opts.Resume {
		var err error
		if found, err = in.journal.open(ctx, true); err != nil {
			return Verdict{}, err
		}
	}
	verdict := Verdict{Unchanged: found.Unchanged, Reason: found.Reason}
	if found.Unchanged {
		return verdict, nil
	}
	skipped, err := in.skippable(found.Kept, check)
	for i, skip := range skipped {
		if skip {
			verdict.Done = append(verdict.Done, i)
		}
	}
	return verdict, err
}

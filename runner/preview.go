package runner

import (
	"context"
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
			in := r.newInstance(p)
			verdict, err := in.preview(ctx, r.opts.Changed || r.opts.Resume, check)
			r.mu.Lock()
			defer r.mu.Unlock()
			if err != nil {
				failed[p] = true
				r.failures = multierror.Append(r.failures, in.failed(err))
				return
			}
			verdicts[p] = verdict
		})
	}
	return verdicts, r.failures.ErrorOrNil()
}

func (in *instance) preview(ctx context.Context, judge bool, check func(plan.CaptureRef) error) (Verdict, error) {
	defer in.report.Beat()()
	defer in.logins.close(ctx)
	var found record.Verdict
	if judge {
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

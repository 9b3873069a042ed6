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
			verdict, err := in.preview(ctx, check)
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

func (in *instance) preview(ctx context.Context, check func(plan.CaptureRef) error) (Verdict, error) {
	defer in.report.Beat()()
	defer in.logins.Close(ctx)
	var found record.Verdict
	if in.opts.Changed || in.opts.Resume {
		var err error
		found, err = in.consult(ctx, true)
		if err != nil {
			return Verdict{}, err
		}
	}
	verdict := Verdict{Unchanged: found.Unchanged && found.Fetch == nil, Reason: found.Reason}
	if verdict.Unchanged {
		return verdict, nil
	}
	skipped := slices.Repeat([]bool{true}, len(in.plan.Steps))
	var err error
	if found.Unchanged {
		verdict.Reason = fetchReason(found)
	} else {
		skipped, err = in.skippable(found.Kept, check)
	}
	for i, skip := range skipped {
		if skip && !slices.Contains(found.Fetch, i) {
			verdict.Done = append(verdict.Done, i)
		}
	}
	return verdict, err
}

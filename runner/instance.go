package runner

import (
	"context"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
)

// instance takes one instance through its steps, on one goroutine.
type instance struct {
	run      *run
	plan     *plan.Instance
	report   *reporter
	journal  *journal
	sessions []*session.Session
}

func (r *run) newInstance(p *plan.Instance) *instance {
	in := &instance{run: r, plan: p, report: newReporter(r, p.Address)}
	in.journal = &journal{in: in}
	return in
}

func (in *instance) provision(ctx context.Context) event.InstanceFinished {
	in.run.sink(event.InstanceStarted{Address: in.plan.Address})
	defer in.report.beat()()
	e := event.InstanceFinished{Address: in.plan.Address}
	e.Result, e.Failure = in.steps(ctx)
	in.report.leave()
	if e.Result == event.Failed {
		in.run.captures.forfeit(in.plan, in.plan.Steps...)
	}
	in.logOut(ctx)
	e.Elapsed = time.Since(in.report.began)
	return e
}

func (in *instance) steps(ctx context.Context) (event.Result, *event.Failure) {
	verdict, err := in.journal.open(ctx, false)
	if err != nil {
		return event.Failed, in.report.failure(err, nil, false)
	}
	if verdict.Unchanged {
		return event.Unchanged, nil
	}
	skipped, err := in.skippable(verdict.Kept, in.run.captures.check)
	if err != nil {
		return event.Failed, in.report.failure(err, nil, false)
	}
	if verdict.Reason != "" {
		in.report.Notice("Provisioning because " + verdict.Reason + ".")
	}
	in.journal.begin(ctx, verdict.Kept)
	for i, step := range in.plan.Steps {
		if skipped[i] {
			in.run.sink(event.StepSkipped{Step: in.report.enter(i, step), Reason: "done in the last run"})
			continue
		}
		if failure := in.step(ctx, i); failure != nil {
			return event.Failed, failure
		}
	}
	in.journal.finish(ctx)
	return event.Provisioned, nil
}

// skippable returns the steps that are done and whose captures nothing needs.
// It fails, before any step has run, if a needed value cannot be had; check says
// that of another instance's.
func (in *instance) skippable(kept *record.Record, check func(plan.CaptureRef) error) ([]bool, error) {
	steps := in.plan.Steps
	skipped := make([]bool, len(steps))
	needed := map[string]bool{}
	for i, step := range slices.Backward(steps) {
		skipped[i] = kept.IsDone(i)
		if skipped[i] && step.Capture != nil && needed[step.Capture.Name] {
			if skipped[i] = false; !step.Capture.Rerun {
				in.report.enter(i, step)
				return nil, skippedCapture(plan.CaptureRef{Instance: in.plan, Name: step.Capture.Name})
			}
		}
		if skipped[i] || step.Pending == nil {
			continue
		}
		for _, ref := range step.Pending.Needs {
			if ref.Instance == in.plan {
				needed[ref.Name] = true
			} else if err := check(ref); err != nil {
				in.report.enter(i, step)
				return nil, err
			}
		}
	}
	return skipped, nil
}

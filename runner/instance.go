package runner

import (
	"context"
	"fmt"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/journal"
	"tfprov/runner/internal/logins"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/report"
)

// instance takes one instance through its steps, on one goroutine.
type instance struct {
	plan    *plan.Instance
	opts    Options
	destroy bool
	// afterApply is set if the plan foresees a Terraform apply.
	afterApply bool
	// readOnly is set for a preview.
	readOnly bool

	report  *report.Reporter
	journal *journal.Journal
	logins  *logins.Logins
	// hasRecord is set once the record has been found a place.
	hasRecord bool

	// These are the whole run's.
	captures *captures
	gate     *reboot.Gate
	secrets  *secret.Set
}

// provision returns a nil error unless the result is a failure.
func (in *instance) provision(ctx context.Context) (event.InstanceFinished, *InstanceError) {
	in.report.Send(event.InstanceStarted{Address: in.plan.Address})
	defer in.report.Beat()()
	result, failed := in.steps(ctx)
	in.report.Leave()
	finished := event.InstanceFinished{Address: in.plan.Address, Result: result}
	if failed != nil {
		finished.Failure = failed.Failure
		in.captures.forfeit(in.plan, in.plan.Steps...)
	}
	in.logins.Close(ctx)
	finished.Elapsed = in.report.Elapsed()
	return finished, failed
}

// failed is the instance's failure outside any try at a step.
func (in *instance) failed(err error) *InstanceError {
	return &InstanceError{Address: in.plan.Address, Failure: in.report.Failure(err, nil, false), err: err}
}

func (in *instance) steps(ctx context.Context) (event.Result, *InstanceError) {
	verdict, err := in.consult(ctx)
	if err != nil {
		return event.Failed, in.failed(err)
	}
	if in.opts.RecordOnly {
		return in.adopt(ctx)
	}
	if verdict.Fetch != nil {
		if failed := in.refetch(ctx, verdict); failed != nil {
			return event.Failed, failed
		}
		verdict = in.journal.Judge(ctx, in.opts.Resume, true)
		if verdict.Unchanged {
			return event.Provisioned, nil
		}
	}
	if verdict.Unchanged {
		in.journal.Upgrade(ctx, verdict.Kept)
		return event.Unchanged, nil
	}
	failed := in.runSteps(ctx, verdict)
	if failed != nil {
		return event.Failed, failed
	}
	return event.Provisioned, nil
}

func (in *instance) adopt(ctx context.Context) (event.Result, *InstanceError) {
	if err := in.journal.Adopt(ctx); err != nil {
		return event.Failed, in.failed(err)
	}
	return event.Recorded, nil
}

// refetch repeats the downloads whose files are missing.
func (in *instance) refetch(ctx context.Context, verdict record.Verdict) *InstanceError {
	in.report.Notice("Downloading again, because " + fetchReason(verdict) + ".")
	defer in.report.Leave()
	in.journal.BeginRefetch(ctx, verdict.Kept)
	for _, i := range verdict.Fetch {
		if failed := in.step(ctx, i); failed != nil {
			return failed
		}
	}
	return nil
}

// runSteps runs the steps that a verdict leaves.
func (in *instance) runSteps(ctx context.Context, verdict record.Verdict) *InstanceError {
	if in.hasRecord {
		in.journal.Begin(ctx, verdict.Kept)
	}
	doneBefore, err := in.skippable(ctx, in.captures.check)
	if err != nil {
		return in.failed(err)
	}
	if verdict.Reason != "" {
		in.report.Notice("Provisioning because " + verdict.Reason + ".")
	}
	failed := in.sequence(ctx, doneBefore)
	in.journal.End(ctx, failed == nil)
	return failed
}

// repeatCapture runs the step that captures ref, alone and without a record.
func (in *instance) repeatCapture(ctx context.Context, ref plan.CaptureRef) *InstanceError {
	defer in.report.Beat()()
	defer in.logins.Close(ctx)
	in.report.Notice(fmt.Sprintf("Repeating the step that captures %q, which another step needs.", ref.Name))
	return in.step(ctx, producer(ref))
}

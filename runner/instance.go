package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/journal"
	"tfprov/runner/internal/logins"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/step"
	"tfprov/runner/internal/transport"
)

// instance takes one instance through its steps, on one goroutine.
type instance struct {
	plan    *plan.Instance
	opts    Options
	destroy bool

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
	verdict, err := in.consult(ctx, false)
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
	in.journal.BeginRefetch(verdict.Kept)
	for _, i := range verdict.Fetch {
		if failed := in.step(ctx, i); failed != nil {
			return failed
		}
	}
	return nil
}

// runSteps runs the steps that a verdict leaves.
func (in *instance) runSteps(ctx context.Context, verdict record.Verdict) *InstanceError {
	skipped, err := in.skippable(verdict.Kept, in.captures.check)
	if err != nil {
		return in.failed(err)
	}
	if verdict.Reason != "" {
		in.report.Notice("Provisioning because " + verdict.Reason + ".")
	}
	if in.hasRecord {
		in.journal.Begin(verdict.Kept)
	}
	for i, written := range in.plan.Steps {
		if skipped[i] {
			in.report.Send(event.StepSkipped{Step: in.report.Enter(i, written), Reason: "done in the last run"})
			continue
		}
		if failed := in.step(ctx, i); failed != nil {
			in.journal.End(ctx, false)
			return failed
		}
	}
	in.journal.End(ctx, true)
	return nil
}

// step runs step i and returns nil if the instance may go on.
func (in *instance) step(ctx context.Context, i int) *InstanceError {
	written := in.plan.Steps[i]
	in.report.Enter(i, written)
	if ctx.Err() != nil {
		return in.failed(context.Cause(ctx))
	}
	resolved, err := in.captures.resolve(ctx, written)
	if err != nil {
		return in.failed(err)
	}
	entry := in.journal.Entry(ctx, i, resolved)
	defer entry.Close()
	at := in.report.Enter(i, resolved)
	if resolved.Disabled {
		in.report.Send(event.StepSkipped{Step: at, Reason: "enabled is false"})
		in.captures.forfeit(in.plan, written)
		entry.Set(ctx, record.Done, transport.Boot{})
		return nil
	}
	began := time.Now()
	in.report.Send(event.StepStarted{Step: at})
	if resolved.SuppressOutput {
		in.report.Send(event.OutputSuppressed{Step: at})
	}
	result := step.Perform(ctx, step.Work{
		Step: resolved, FailureGoesOn: resolved.ContinueOnFailure || in.opts.CallerMayContinue, SuccessIsFinal: in.opts.CallerRecordsSuccess,
		Logins: in.logins, Entry: entry, Gate: in.gate, Report: in.report, Secrets: in.secrets,
	})
	if result.Captured != nil {
		in.captures.set(plan.CaptureRef{Instance: in.plan, Name: resolved.Capture.Name}, *result.Captured)
	}
	finished := event.StepFinished{Step: at, Elapsed: time.Since(began)}
	if result.Err == nil {
		in.report.Send(finished)
		return nil
	}
	in.captures.forfeit(in.plan, written)
	finished.Failure = in.report.Failure(result.Err, result.LastLines, resolved.SuppressOutput)
	finished.Continued = resolved.ContinueOnFailure && ctx.Err() == nil && !failure.IsBusy(result.Err)
	in.report.Send(finished)
	if finished.Continued {
		entry.Set(ctx, record.Failed, transport.Boot{})
		return nil
	}
	return &InstanceError{Address: in.plan.Address, Failure: finished.Failure, err: result.Err}
}

// skippable returns the steps that are done and whose captures nothing needs.
// It fails, before any step has run, if a needed value cannot be had; check says
// that of another instance's.
func (in *instance) skippable(kept *record.Record, check func(plan.CaptureRef) error) ([]bool, error) {
	steps := in.plan.Steps
	skipped := make([]bool, len(steps))
	needed := map[string]bool{}
	for i, written := range slices.Backward(steps) {
		wanted := written.Capture != nil && needed[written.Capture.Name]
		if in.journal.IsDone(kept, i) && wanted && !written.Capture.Rerun {
			in.report.Enter(i, written)
			return nil, skippedCapture(plan.CaptureRef{Instance: in.plan, Name: written.Capture.Name})
		}
		skipped[i] = in.journal.IsDone(kept, i) && !wanted
		if skipped[i] || written.Pending == nil {
			continue
		}
		for _, ref := range written.Pending.Needs {
			if ref.Instance == in.plan {
				needed[ref.Name] = true
			} else if err := check(ref); err != nil {
				in.report.Enter(i, written)
				return nil, err
			}
		}
	}
	return skipped, nil
}

// repeatCapture runs the step that captures ref, alone and without a record.
func (in *instance) repeatCapture(ctx context.Context, ref plan.CaptureRef) *InstanceError {
	defer in.report.Beat()()
	defer in.logins.Close(ctx)
	in.report.Notice(fmt.Sprintf("Repeating the step that captures %q, which another step needs.", ref.Name))
	return in.step(ctx, producer(ref))
}

package runner

import (
	"context"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
)

// excuse is why a step does not run when its turn comes.
type excuse string

// The excuses, in the words that users see.
const (
	none        excuse = ""
	disabled    excuse = "enabled is false"
	noFailure   excuse = "no step has failed"
	noChange    excuse = "the steps that it watches have changed nothing"
	doneLastRun excuse = "done in the last run"
	doneOnce    excuse = "it runs once, and has succeeded before"
)

// standing is what is known of a step when its turn comes, short of its "once" mark.
type standing struct {
	// afterFailure is set once the instance has failed.
	afterFailure bool
	// doneBefore is set if a resumed run may skip the step, and underWay if it is to take up its wait.
	doneBefore, underWay bool
	owed, force          bool
}

// excuseFor decides a step's turn, for a run and its preview alike. If there is
// no excuse, askOnce says whether the step's mark may still be one.
func excuseFor(step *plan.Step, s standing) (why excuse, askOnce bool) {
	switch {
	case step.Disabled:
		return disabled, false
	case step.When == plan.WhenFailure && !s.afterFailure:
		return noFailure, false
	case s.underWay:
		return none, false
	case s.doneBefore && !s.owed && !s.afterFailure:
		return doneLastRun, false
	case step.OnChange != nil && !s.owed && !s.force:
		return noChange, false
	}
	return none, step.Once && !s.force
}

func (in *instance) standing(i int, doneBefore bool) standing {
	recorded := in.journal.Recorded(i)
	return standing{
		doneBefore: doneBefore && !recorded.Passed, underWay: recorded.State.UnderWay(),
		owed: in.journal.IsOwed(i), force: in.opts.Force,
	}
}

// excuse decides the turn of step i, and logs in if the answer lies in a record that has not been read.
func (in *instance) excuse(ctx context.Context, i int, s standing) (excuse, error) {
	written := in.plan.Steps[i]
	why, askOnce := excuseFor(written, s)
	if why == noChange && !s.afterFailure && !in.journal.HasOrigin() {
		if err := in.checkLogin(ctx, written, in.journal.Places()[0].Conn()); err != nil {
			return none, err
		}
		s.owed = in.journal.IsOwed(i)
		why, askOnce = excuseFor(written, s)
	}
	if !askOnce {
		return why, nil
	}
	return in.excuseOnce(ctx, i)
}

func (in *instance) excuseOnce(ctx context.Context, i int) (excuse, error) {
	step := in.captures.resolveIfKnown(in.plan.Steps[i])
	if in.hasUnknownHost(step) {
		var err error
		step, err = in.captures.resolve(ctx, step)
		if err != nil {
			return none, err
		}
	}
	if step.Disabled {
		return disabled, nil
	}
	in.journal.Foresee(i, step)
	if conn := in.journal.Unchecked(i); conn != nil {
		if err := in.checkLogin(ctx, step, conn); err != nil {
			return none, err
		}
	}
	if in.journal.IsDoneOnce(ctx, i) {
		return doneOnce, nil
	}
	if in.journal.CannotRemember(i) {
		return none, &failure.Error{Cause: "no place for a record", Plain: true, Detail: "The step is to run once, but its success could not " +
			"be stored: the folder of the run record is read-only or full. Mend that, or run it all the same with -force."}
	}
	return none, in.checkReadable()
}

// checkLogin makes sure, on behalf of a step, that the record of conn's present machine has been read.
func (in *instance) checkLogin(ctx context.Context, step *plan.Step, conn *plan.Connection) error {
	need := session.Need{Checked: true}
	if step.Wait != nil {
		need.Timeout = step.Timeout
	}
	if _, err := in.logins.Begin(ctx, conn).Host(ctx, need); err != nil {
		return err
	}
	in.journal.Checked(conn)
	return nil
}

// checkReadable fails if a record that is needed for "once" or "on_change" is there and makes no sense.
func (in *instance) checkReadable() error {
	err := in.journal.Unreadable()
	if err == nil || !in.reliesOnRecord() || in.opts.RecordOnly {
		return nil
	}
	return &failure.Error{Cause: "run record unreadable", Plain: true, Detail: "It is not known which steps have run once or are owed, because " +
		err.Error() + ". Run them all with -force, or mark them as done with -record-only."}
}

// reliesOnRecord reports whether some step's turn depends on what earlier runs have done.
func (in *instance) reliesOnRecord() bool {
	return !in.opts.Force && slices.ContainsFunc(in.plan.Steps, needsRecord)
}

func needsRecord(step *plan.Step) bool { return step.Once || step.OnChange != nil }

// skippable returns the steps that a resumed run has done and whose captures nothing needs.
// It fails, before any step has run, if a needed value cannot be had; check says
// that of another instance's.
func (in *instance) skippable(ctx context.Context, kept *record.Record, check func(plan.CaptureRef) error) ([]bool, error) {
	steps := in.plan.Steps
	skipped := make([]bool, len(steps))
	needed := map[string]bool{}
	for i, written := range slices.Backward(steps) {
		if written.Capture == nil && written.Pending == nil {
			skipped[i] = in.journal.IsDone(kept, i)
			continue
		}
		resumed := in.journal.IsDone(kept, i) && !in.journal.Recorded(i).Passed
		done := resumed || written.Once && !in.opts.Force && in.journal.IsDoneOnce(ctx, i)
		wanted := written.Capture != nil && needed[written.Capture.Name]
		if done && wanted && !written.Capture.Rerun {
			in.report.Enter(i, written)
			return nil, skippedCapture(plan.CaptureRef{Instance: in.plan, Name: written.Capture.Name})
		}
		skipped[i] = resumed && !wanted
		if done && !wanted || written.Pending == nil {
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

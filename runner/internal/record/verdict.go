package record

import (
	"context"
	"fmt"

	"tfprov/hclspec/plan"
)

// Verdict says which steps of an instance a run may skip.
type Verdict struct {
	// Unread is a place that must be read before there is a verdict. Nothing else is then set.
	Unread *Place

	Unchanged bool
	// Kept, if not nil, is the record that the run builds on. Its steps in state
	// Done are skipped, and its entries have the identities of today's steps.
	Kept *Record
	// Fetch lists the downloads, counted from 0, that are done but whose files are
	// missing. Until they have run again, the rest of the verdict is only likely.
	Fetch  []int
	Reason string
}

// Question asks what -changed or -resume may skip.
type Question struct {
	Instance *plan.Instance
	// Steps has an element for each of the instance's steps.
	Steps []Subject
	// Places are in the order of their first use. There is at least one.
	Places []*Place
	Resume bool
	// Fetched is set once [Verdict.Fetch] has been carried out.
	Fetched bool
	// Captured returns a value that this run has captured.
	Captured func(plan.CaptureRef) (string, bool)
}

// Subject is what is known of a step before the run.
type Subject struct {
	ID ID
	// Place is nil for a step that has no host, or whose host is not known yet.
	Place *Place
	// Download is nil unless the step is known to be one.
	Download *plan.File
}

// Judge compares an instance with the copies of its record.
func (f *Fingerprinter) Judge(ctx context.Context, q Question) Verdict {
	stored, verdict := find(q.Places)
	if stored == nil {
		return verdict
	}
	if reason := stored.outdated(q); reason != "" {
		return Verdict{Reason: reason}
	}
	kept := stored.Clone()
	for i, entry := range stored.Steps {
		subject := q.Steps[i]
		kept.Steps[i].ID = kept.HashID(subject.ID)
		if stored.runsAgain(entry) {
			continue
		}
		change, certain := f.change(ctx, stored, i, q)
		switch {
		case !certain && verdict.Fetch != nil:
			// It may send what is about to be fetched.
		case change != "" && entry.State.UnderWay():
			kept.Steps[i] = kept.Steps[i].AsFailed()
		case change != "":
			return Verdict{Reason: fmt.Sprintf("step %d %s", i+1, change)}
		case subject.Download != nil && entry.State == Done && !entry.Passed && !q.Fetched && !stored.stillHere(subject.Download, entry):
			verdict.Fetch = append(verdict.Fetch, i)
		}
	}
	if doubt, shown := kept.checkHosts(q); !shown {
		return doubt
	}
	if owed := firstOwed(q); stored.Finished && owed >= 0 {
		return Verdict{Reason: fmt.Sprintf("step %d is still owed", owed+1)}
	}
	verdict.Kept = kept
	if stored.Finished {
		verdict.Unchanged, verdict.Reason = true, "unchanged since its last success"
		return verdict
	}
	return f.resume(ctx, verdict, q)
}

// outdated says why nothing of the record can be used, or returns "".
func (r *Record) outdated(q Question) string {
	switch {
	case r.FirstUnsure() >= 0 && !q.Resume:
		return r.unsureReason()
	case !r.Finished && !q.Resume:
		return "the last run did not finish"
	case !r.Finished && r.Undone:
		return "the steps that followed the last run's failure may have undone earlier ones"
	case r.mayBeUndoneUnseen(q):
		return "the last run was cut off, and the steps that follow a failure may have undone earlier ones"
	case r.Triggers != r.Hash(q.Instance.Triggers):
		return "the triggers changed"
	case len(r.Steps) > len(q.Steps):
		return "a step was removed"
	case r.Finished && len(r.Steps) < len(q.Steps):
		return "a step was added"
	}
	return ""
}

// mayBeUndoneUnseen reports whether a run that has left no end in the record may
// have gone on to a step that cleans up, and that no copy at hand would know of.
func (r *Record) mayBeUndoneUnseen(q Question) bool {
	if !r.MayBeLive() {
		return false
	}
	for i := r.next(); i < len(q.Steps); i++ {
		when, place := q.Instance.Steps[i].When, q.Steps[i].Place
		// The very next step would have run for "always" in any case.
		followsFailure := when == plan.WhenFailure || when == plan.WhenAlways && i > r.next()
		if followsFailure && (place == nil || !place.Seen) {
			return true
		}
	}
	return false
}

// change says how step i differs from its entry, or returns "". The answer is not
// certain if local files that are yet to come could alter it.
func (f *Fingerprinter) change(ctx context.Context, stored *Record, i int, q Question) (change string, certain bool) {
	step, entry := q.Instance.Steps[i], stored.Steps[i]
	if step.AwaitsApply() {
		return "has a value that is known only after the apply", true
	}
	digest, err := f.Step(ctx, step)
	if err != nil {
		return "has a source that does not exist yet", false
	}
	if stored.Hash(digest) != entry.Hash {
		return "changed", step.File == nil || step.File.Source == "" || step.File.Download
	}
	if !holdsValues(stored.Salt, entry.Captures, TakenValues(q.Instance, step, q.Captured)) {
		return "uses a captured value that changed", true
	}
	return "", true
}

// resume starts over if a remaining step needs a file that a skipped step made
// on a machine that no longer has it.
func (f *Fingerprinter) resume(ctx context.Context, verdict Verdict, q Question) Verdict {
	steps := q.Instance.Steps
	first, skippedMaker := len(steps), false
	for i, step := range steps {
		done := verdict.Kept.Step(q.Steps[i].ID).State == Done
		if !done {
			first = min(first, i)
		}
		makesFiles := step.Kind == plan.KindLocalExec || step.File != nil && step.File.Download
		if makesFiles && !done {
			break
		}
		skippedMaker = skippedMaker || makesFiles
		if done || !skippedMaker || verdict.Fetch != nil {
			continue
		}
		if _, err := f.Step(ctx, step); err != nil {
			return Verdict{Reason: fmt.Sprintf("step %d has a source that does not exist yet", i+1)}
		}
	}
	verdict.Reason = stopReason(first, len(steps))
	return verdict
}

// WhereItStopped is a phrase for a run of the instance that has not finished.
func (r *Record) WhereItStopped(in *plan.Instance) string {
	if r.FirstUnsure() >= 0 {
		return r.unsureReason()
	}
	at, last := r.next(), len(r.Steps)-1
	if last >= 0 && last < len(in.Steps) && r.Steps[last].State == Failed && !in.Steps[last].ContinueOnFailure {
		at = last
	}
	return stopReason(at, len(in.Steps))
}

func (r *Record) unsureReason() string {
	return fmt.Sprintf("step %d may not have run to its end", r.FirstUnsure()+1)
}

// stopReason takes the step counted from 0.
func stopReason(step, steps int) string {
	if step == steps {
		return "the last run stopped after its last step"
	}
	return fmt.Sprintf("the last run stopped at step %d", step+1)
}

package record

import (
	"context"
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
)

// Verdict says which steps of an instance a run may skip.
type Verdict struct {
	Unchanged bool
	// Kept, if not nil, is the record that a resumed run builds on. Its steps
	// in state Done are skipped.
	Kept   *Record
	Reason string
}

// Question asks what -changed or -resume may skip.
type Question struct {
	Instance  *plan.Instance
	MachineID string
	Resume    bool
	// Captured returns a value that this run has captured.
	Captured func(plan.CaptureRef) (string, bool)
}

// Judge compares an instance with its stored record, which may be nil.
func (f *Fingerprinter) Judge(ctx context.Context, stored *Record, q Question) Verdict {
	steps := q.Instance.Steps
	switch {
	case stored == nil:
		return Verdict{Reason: "it is not provisioned yet"}
	case stored.Machine != stored.Hash(q.MachineID):
		return Verdict{Reason: "the record was made on another machine"}
	case !stored.Finished && !q.Resume:
		return Verdict{Reason: "the last run did not finish"}
	case stored.Triggers != stored.Hash(q.Instance.Triggers):
		return Verdict{Reason: "the triggers changed"}
	case len(stored.Steps) > len(steps):
		return Verdict{Reason: "a step was removed"}
	case stored.Finished && len(stored.Steps) < len(steps):
		return Verdict{Reason: "a step was added"}
	}
	kept := stored
	for i, old := range stored.Steps {
		if !stored.Finished && old.State == Failed {
			continue
		}
		change := f.change(ctx, stored, old, steps[i], q)
		if change != "" && (old.State == Started || old.State == Waiting) {
			kept = kept.With(i, Step{Hash: old.Hash, State: Failed})
			continue
		}
		if change != "" {
			return Verdict{Reason: fmt.Sprintf("step %d %s", i+1, change)}
		}
	}
	if stored.Finished {
		return Verdict{Unchanged: true, Reason: "unchanged since its last success"}
	}
	return f.resume(ctx, kept, steps)
}

// change says how a step differs from its entry, or returns "".
func (f *Fingerprinter) change(ctx context.Context, stored *Record, old Step, step *plan.Step, q Question) string {
	digest, err := f.Step(ctx, step)
	if err != nil {
		return "has a source that does not exist yet"
	}
	if stored.Hash(digest) != old.Hash {
		return "changed"
	}
	// A value that was not captured again comes from an instance that is unchanged.
	for _, now := range stored.Captures(q.Instance, step, q.Captured) {
		if _, found := slices.BinarySearch(old.Captures, now); !found {
			return "uses a captured value that changed"
		}
	}
	return ""
}

// resume starts over if a remaining step needs a file that a skipped step made
// on a machine that no longer has it.
func (f *Fingerprinter) resume(ctx context.Context, kept *Record, steps []*plan.Step) Verdict {
	first, skippedMaker := len(steps), false
	for i, step := range steps {
		done := kept.IsDone(i)
		if !done {
			first = min(first, i)
		}
		if step.Kind == plan.KindLocalExec || step.File != nil && step.File.Download {
			if skippedMaker = done; !done {
				break
			}
		}
		if done || !skippedMaker {
			continue
		}
		if _, err := f.Step(ctx, step); err != nil {
			return Verdict{Reason: fmt.Sprintf("step %d has a source that does not exist yet", i+1)}
		}
	}
	if first == len(steps) {
		return Verdict{Kept: kept, Reason: "the last run stopped after its last step"}
	}
	return Verdict{Kept: kept, Reason: fmt.Sprintf("the last run stopped at step %d", first+1)}
}

// IsDone reports whether step i, counted from 0, succeeded.
func (r *Record) IsDone(i int) bool { return r != nil && i < len(r.Steps) && r.Steps[i].State == Done }

// Captures returns the sorted hashes of the values, as far as they are known,
// that a step takes from other instances.
func (r *Record) Captures(in *plan.Instance, step *plan.Step, captured func(plan.CaptureRef) (string, bool)) []string {
	if step.Pending == nil {
		return nil
	}
	var hashes []string
	for _, ref := range step.Pending.Needs {
		if value, known := captured(ref); known && ref.Instance != in {
			hashes = append(hashes, r.Hash(fmt.Sprintf("%q %q %q", ref.Instance.Address, ref.Name, value)))
		}
	}
	slices.Sort(hashes)
	return hashes
}

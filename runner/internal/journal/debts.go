package journal

import (
	"context"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
)

// IsOwed reports whether a change has made step i, counted from 0, due.
func (j *Journal) IsOwed(i int) bool {
	return j.state != nil && j.state.Lasting.Owes(j.subjects[i].ID)
}

func (j *Journal) newDebt(i int) record.Debt {
	return record.NewDebt(j.subjects[i], j.config.Instance.Steps[i], j.state.Salt)
}

// owe makes step i due after a change on a host, which is empty for a local one.
func (j *Journal) owe(i int, host string) {
	debt := j.newDebt(i)
	j.state.Lasting = j.state.Lasting.WithDebt(debt, host)
	if own := j.hostOf(i); own != "" {
		j.state.Lasting = j.state.Lasting.WithDebt(debt, own)
	}
	// A reboot that it has begun came too early for this change.
	if entry := j.Recorded(i); entry.State.UnderWay() {
		j.state.Put(entry.AsFailed())
	}
}

// watchers returns the steps, counted from 0, that a change by the entry's step makes due.
func (e *Entry) watchers() (indexes []int) {
	if !e.IsKept() || e.journal.refetching || len(e.written.Names()) == 0 {
		return nil
	}
	for i, step := range e.journal.config.Instance.Steps {
		if slices.ContainsFunc(e.written.Names(), func(name string) bool { return slices.Contains(step.OnChange, name) }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// IsWatched reports whether any step is to follow a change by this one.
func (e *Entry) IsWatched() bool { return len(e.watchers()) > 0 }

// MayChange stores the debts of the steps that watch this one. It comes just before a change.
func (e *Entry) MayChange(ctx context.Context) {
	j, watchers := e.journal, e.watchers()
	host := j.hostOf(e.index)
	if len(watchers) == 0 || slices.Contains(e.owedOn, host) {
		return
	}
	e.owedOn = append(e.owedOn, host)
	if j.CannotRemember(e.index) {
		j.config.Report.WarnOnce("What on_change makes due cannot be stored. If this run fails before those steps, run them with -force.")
	}
	e.incurred = append(e.incurred, slices.DeleteFunc(slices.Clone(watchers), j.IsOwed)...)
	j.revise(ctx, func() {
		for _, i := range watchers {
			j.owe(i, host)
		}
	})
}

// Changed notes that the step has changed something, or may have.
func (e *Entry) Changed() {
	e.incurred = nil
	if e.IsKept() && e.written.Kind != plan.KindFile {
		e.journal.ranCommandOn(e.place)
	}
}

// Settle takes back what MayChange has stored, unless the step has changed something.
func (e *Entry) Settle(ctx context.Context) {
	j := e.journal
	if len(e.incurred) == 0 {
		return
	}
	j.revise(ctx, func() {
		for _, i := range e.incurred {
			j.state.Lasting = j.state.Lasting.WithoutDebt(j.subjects[i].ID)
		}
	})
	e.incurred = nil
}

package journal

import (
	"context"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
)

// inherit adds to the state what lasts of the records that have been found.
func (j *Journal) inherit(ctx context.Context) {
	for _, p := range j.places {
		if p.inherited || !p.Seen() {
			continue
		}
		p.inherited = true
		if copied := p.found.Remembered(); copied != nil {
			j.state.Lasting = j.state.Lasting.WithMarksOf(copied.Lasting, p.host)
			j.inheritSuccesses(ctx, p, copied, true)
			j.inheritDebts(p, copied)
		}
		if p.found.Other.MadeOn(p.found.Facts) && p.found.Facts.OtherIsNewer {
			j.inheritOther(ctx, p)
		}
	}
}

// inheritSuccesses marks the steps with "once" that a record shows as done. Local ones count if asked.
func (j *Journal) inheritSuccesses(ctx context.Context, p *Place, copied *record.Record, local bool) {
	if copied.Version == 1 && len(j.places) > 1 {
		// It does not say where a step ran.
		return
	}
	steps := j.config.Instance.Steps
	digest := func(i int) string { return j.digest(ctx, i) }
	copied.Successes(steps, digest, func(i int, w record.Work, entry record.Step) {
		if steps[i].Kind != plan.KindLocalExec {
			w.Host = p.host
		}
		if w.Digest != "" && (local || w.Host != "") {
			j.state.Lasting = j.state.Lasting.WithEntry(w, copied, entry)
		}
	})
}

// inheritDebts takes over those of a place's copy, but for what this run has paid.
func (j *Journal) inheritDebts(p *Place, copied *record.Record) {
	for _, debt := range p.found.Debts(j.found()) {
		debtors := copied.Debtors(debt, j.config.Instance.Steps, j.subjects)
		for _, i := range debtors {
			j.inheritDebt(i, debt)
		}
		if len(debtors) > 0 {
			continue
		}
		j.state.Lasting = j.state.Lasting.WithDebt(debt)
		if !copied.Finished {
			j.config.Report.WarnOnce("A step with on_change is owed from an earlier run, but has been removed, disabled or rewritten. " +
				"It will run if it comes back; until then, what it was to do is not done.")
		}
	}
}

func (j *Journal) inheritDebt(i int, debt record.Debt) {
	switch {
	case j.paid[i]:
	case debt.IsOf(j.subjects[i].ID):
		j.state.Lasting = j.state.Lasting.WithDebt(debt)
	default:
		j.owe(i)
	}
}

// inheritOther reads the record that a place holds for another origin. That is this
// instance's own if an edit has changed its first host. But between two guests it
// may be another server's, and then speaks only of what is done on this machine.
func (j *Journal) inheritOther(ctx context.Context, p *Place) {
	other, steps := p.found.Other, j.config.Instance.Steps
	isOwn := p.name == j.Name() || other.BeganOn(p.found.Facts)
	marks := other.Lasting
	if !isOwn {
		marks = marks.WithoutLocal()
	}
	j.state.Lasting = j.state.Lasting.WithMarksOf(marks, p.host)
	j.inheritSuccesses(ctx, p, other, isOwn)
	for _, debt := range other.Lasting.Owed {
		for _, i := range other.Debtors(debt, steps, j.subjects) {
			if isOwn || j.hostOf(i) == p.host {
				j.inheritDebt(i, debt)
			}
		}
	}
}

// destroyed returns what a destroy run leaves in a place: nothing, or else a blank
// record, which keeps a later run from inheriting the marks of another.
func (j *Journal) destroyed(p *Place) []byte {
	if other := p.found.Other; !other.MadeOn(p.found.Facts) || len(other.Lasting.Once) == 0 {
		return nil
	}
	blank := record.New(j.config.Instance)
	blank.Ended = now()
	return j.copyFor(p, blank)
}

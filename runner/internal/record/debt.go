package record

import (
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
)

// Debt says that a change has made a step with "on_change" due. A step that has
// failed is likely to be edited, so a debt knows it by three signs.
type Debt struct {
	Salt string `json:"salt"`
	// ID is a hash of the step's identity, Sources are hashes of the names that it
	// watches, and Action is a hash of its other arguments.
	ID      string   `json:"id"`
	Sources []string `json:"sources"`
	Action  string   `json:"action"`
}

// NewDebt returns the debt of a step.
func NewDebt(id ID, step *plan.Step, salt string) Debt {
	d := Debt{Salt: salt}
	d.ID, d.Action = d.hash(string(id)), d.hash(actionOf(step))
	for _, name := range step.OnChange {
		d.Sources = append(d.Sources, d.hash(name))
	}
	return d
}

func (d Debt) hash(value string) string { return hashWith(d.Salt, value)[:shortHashLength] }

func actionOf(step *plan.Step) string {
	others := slices.DeleteFunc(slices.Clone(step.Arguments), func(a plan.Argument) bool { return a.Name == "on_change" })
	return fmt.Sprintf("%s %q", step.Kind, others)
}

// IsOf reports whether it is the debt of the step that has an identity.
func (d Debt) IsOf(id ID) bool { return d.ID == d.hash(string(id)) }

// Debtors returns the steps, counted from 0, that must pay a debt which a copy holds:
// its own, or else those that may be that step after an edit. There may be none.
func (r *Record) Debtors(d Debt, steps []*plan.Step, subjects []Subject) (debtors []int) {
	if own := slices.IndexFunc(subjects, func(s Subject) bool { return d.IsOf(s.ID) }); own >= 0 {
		return []int{own}
	}
	isSource := func(name string) bool { return slices.Contains(d.Sources, d.hash(name)) }
	for i, step := range steps {
		isNew := step.OnChange != nil && r.Step(subjects[i].ID).State == ""
		if isNew && (slices.ContainsFunc(step.OnChange, isSource) || d.Action == d.hash(actionOf(step))) {
			debtors = append(debtors, i)
		}
	}
	return debtors
}

// Owes reports whether a step has a debt.
func (l Lasting) Owes(id ID) bool {
	return slices.ContainsFunc(l.Owed, func(d Debt) bool { return d.IsOf(id) })
}

// WithDebt adds a debt, unless it is there.
func (l Lasting) WithDebt(d Debt) Lasting {
	if !slices.ContainsFunc(l.Owed, func(other Debt) bool { return other.ID == d.ID }) {
		l.Owed = append(slices.Clip(l.Owed), d)
	}
	return l
}

// WithoutDebt drops the debts of a step.
func (l Lasting) WithoutDebt(id ID) Lasting {
	l.Owed = without(l.Owed, func(d Debt) bool { return d.IsOf(id) })
	return l
}

// Debts returns those of a place's copy, unless another place has a later copy from the same run.
func (p *Place) Debts(all []*Place) []Debt {
	own := p.Remembered()
	isLater := func(other *Place) bool {
		r := other.Remembered()
		return r != nil && r.Run == own.Run && r.Revision > own.Revision
	}
	if own == nil || slices.ContainsFunc(all, isLater) {
		return nil
	}
	return own.Lasting.Owed
}

// firstOwed returns the first step, counted from 0, that any copy shows as owed, or -1.
func firstOwed(q Question) int {
	var owed []int
	for _, p := range q.Places {
		for _, d := range p.Debts(q.Places) {
			owed = append(owed, p.Remembered().Debtors(d, q.Instance.Steps, q.Steps)...)
		}
	}
	owed = slices.DeleteFunc(owed, func(i int) bool { return q.Instance.Steps[i].OnChange == nil })
	if len(owed) == 0 {
		return -1
	}
	return slices.Min(owed)
}

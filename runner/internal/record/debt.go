package record

import (
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
)

// Debt says that a change has made a step with "on_change" due. A step that has
// failed is likely to be edited or moved, so a debt knows it by several signs.
type Debt struct {
	Salt string `json:"salt"`
	// These are hashes: of the step's identity, of the names that it watches, of its
	// other arguments, and of where it logs in.
	ID      string   `json:"id"`
	Sources []string `json:"sources"`
	Action  string   `json:"action"`
	Account string   `json:"account"`
	// Local is set if the change was made on no host. Every copy holds such a debt.
	Local bool `json:"local,omitempty"`

	// hosts name the machines whose copies hold any other. A host that several
	// servers share must not pass the debt of one on to the next.
	hosts []string
}

// NewDebt returns the debt of a step, which no copy holds yet.
func NewDebt(subject Subject, step *plan.Step, salt string) Debt {
	d := Debt{Salt: salt}
	d.ID, d.Action, d.Account = d.hash(string(subject.ID)), d.hash(actionOf(step)), d.hash(accountOf(step))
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

func accountOf(step *plan.Step) string {
	if step.Connection == nil {
		return ""
	}
	return fmt.Sprintf("%q %d %q", step.Connection.Host, step.Connection.Port, step.Connection.User)
}

// IsOf reports whether it is the debt of the step that has an identity.
func (d Debt) IsOf(id ID) bool { return d.ID == d.hash(string(id)) }

func (d Debt) isHeldOn(host string) bool { return d.Local || slices.Contains(d.hosts, host) }

// Debtors returns the steps, counted from 0, that must pay a debt which a copy holds:
// its own, or else those that may be that step after an edit. There may be none.
func (r *Record) Debtors(d Debt, steps []*plan.Step, subjects []Subject) []int {
	isOwn := func(i int) bool { return d.IsOf(subjects[i].ID) }
	logsInAlike := func(i int) bool { return d.Account == d.hash(accountOf(steps[i])) }
	actsAlike := func(i int) bool { return d.Action == d.hash(actionOf(steps[i])) }
	watchesAlike := func(i int) bool {
		return slices.ContainsFunc(steps[i].OnChange, func(name string) bool { return slices.Contains(d.Sources, d.hash(name)) })
	}
	isNew := func(i int) bool {
		return steps[i].OnChange != nil && r.Step(subjects[i].ID).State == "" && !r.Lasting.Owes(subjects[i].ID)
	}
	for _, fits := range []func(int) bool{
		func(i int) bool { return isOwn(i) && logsInAlike(i) },
		// Steps that differ only in their connection trade identities when they are moved.
		func(i int) bool { return watchesAlike(i) && actsAlike(i) && logsInAlike(i) },
		isOwn,
		func(i int) bool { return isNew(i) && (watchesAlike(i) || actsAlike(i)) },
	} {
		var debtors []int
		for i := range steps {
			if fits(i) {
				debtors = append(debtors, i)
			}
		}
		if debtors != nil {
			return debtors
		}
	}
	return nil
}

// Owes reports whether a step has a debt.
func (l Lasting) Owes(id ID) bool {
	return slices.ContainsFunc(l.Owed, func(d Debt) bool { return d.IsOf(id) })
}

// WithDebt has the copies on a host hold a debt, or every copy if host is empty.
func (l Lasting) WithDebt(d Debt, host string) Lasting {
	i := slices.IndexFunc(l.Owed, func(other Debt) bool { return other.ID == d.ID })
	l.Owed = slices.Clone(l.Owed)
	if i < 0 {
		i, l.Owed = len(l.Owed), append(l.Owed, d)
	}
	held := &l.Owed[i]
	held.Local = held.Local || d.Local || host == ""
	if !held.isHeldOn(host) {
		held.hosts = append(slices.Clip(held.hosts), host)
	}
	return l
}

// WithoutDebt drops the debts of a step.
func (l Lasting) WithoutDebt(id ID) Lasting {
	l.Owed = without(l.Owed, func(d Debt) bool { return d.IsOf(id) })
	return l
}

// Debts returns those of a place's copy, unless its machine has a later copy from the same run.
func (p *Place) Debts(all []*Place) []Debt {
	own := p.Remembered()
	isLater := func(other *Place) bool {
		r := other.Remembered()
		return r != nil && r.Run == own.Run && r.Host == own.Host && r.Revision > own.Revision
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

package record

import (
	"slices"

	"tfprov/hclspec/plan"
)

// Lasting is what outlives a run that starts from the first step. Each element has
// its own salt, so those of several copies can be joined. No list changes in place.
type Lasting struct {
	Once []Mark `json:"once,omitempty"`
	Owed []Debt `json:"owed,omitempty"`
}

// Mark says that a step with "once" has succeeded.
type Mark struct {
	Salt string `json:"salt"`
	// Hash and Captures are as in [Step].
	Hash     string   `json:"hash"`
	Captures []string `json:"captures,omitempty"`
	// Twin counts the earlier such steps that have the same fingerprint and machine.
	Twin int `json:"twin,omitempty"`
	// Local is set for a step that has no host. Every copy holds its mark.
	Local bool `json:"local,omitempty"`

	// host names the machine, as in [Record.Host], whose copies alone hold the mark.
	host string
}

// Work is what a [Mark] is about.
type Work struct {
	// Digest is the step's fingerprint.
	Digest string
	// Host is empty for a local step.
	Host string
	Twin int
	// Values are those that [TakenValues] gives.
	Values []string
}

func (m Mark) isFor(w Work) bool {
	return m.host == w.Host && m.Twin == w.Twin && m.Hash == hashWith(m.Salt, w.Digest)
}

// IsDone reports whether there is a mark for some work.
func (l Lasting) IsDone(w Work) bool {
	return slices.ContainsFunc(l.Once, func(m Mark) bool { return m.isFor(w) && holdsValues(m.Salt, m.Captures, w.Values) })
}

// WithDone adds the mark for some work, unless there is one.
func (l Lasting) WithDone(w Work, salt string) Lasting {
	if l.IsDone(w) {
		return l
	}
	return l.withMark(Mark{Salt: salt, Hash: hashWith(salt, w.Digest), Captures: hashValues(salt, w.Values), Twin: w.Twin}, w.Host)
}

// WithEntry adds the mark for a step that a record shows as done, unless there is one.
func (l Lasting) WithEntry(w Work, r *Record, entry Step) Lasting {
	if slices.ContainsFunc(l.Once, func(m Mark) bool { return m.isFor(w) }) {
		return l
	}
	return l.withMark(Mark{Salt: r.Salt, Hash: entry.Hash, Captures: entry.Captures, Twin: w.Twin}, w.Host)
}

func (l Lasting) withMark(m Mark, host string) Lasting {
	m.host, m.Local = host, host == ""
	isSame := func(other Mark) bool { return other.Hash == m.Hash && other.Twin == m.Twin && other.host == m.host }
	if !slices.ContainsFunc(l.Once, isSame) {
		l.Once = append(slices.Clip(l.Once), m)
	}
	return l
}

// WithMarksOf adds the marks of a copy that lies on a host.
func (l Lasting) WithMarksOf(copied Lasting, host string) Lasting {
	for _, m := range copied.Once {
		if m.Local {
			l = l.withMark(m, "")
		} else {
			l = l.withMark(m, host)
		}
	}
	return l
}

// WithoutLocal drops the marks of local steps.
func (l Lasting) WithoutLocal() Lasting {
	return l.withoutMarks(func(m Mark) bool { return m.Local })
}

// WithoutMarksFor drops those of some work, whatever values it took.
func (l Lasting) WithoutMarksFor(w Work) Lasting {
	return l.withoutMarks(func(m Mark) bool { return m.isFor(w) })
}

// WithoutHost drops the marks of a machine.
func (l Lasting) WithoutHost(host string) Lasting {
	return l.withoutMarks(func(m Mark) bool { return m.host == host })
}

// On returns what the copies on a machine hold.
func (l Lasting) On(host string) Lasting {
	return l.withoutMarks(func(m Mark) bool { return !m.Local && m.host != host })
}

func (l Lasting) withoutMarks(drop func(Mark) bool) Lasting {
	l.Once = without(l.Once, drop)
	return l
}

// without returns nil for an empty list, which JSON then leaves out.
func without[T Mark | Debt](list []T, drop func(T) bool) (kept []T) {
	for _, each := range list {
		if !drop(each) {
			kept = append(kept, each)
		}
	}
	return kept
}

// Successes calls found for each of the steps with "once" that this copy shows as
// run on its own machine, or locally, whether or not it had "once" then. The work
// has no host and no values. Digest gives the fingerprint of step i.
func (r *Record) Successes(steps []*plan.Step, digest func(i int) string, found func(i int, w Work, entry Step)) {
	// Steps that are alike take the entries that are alike in turn.
	unclaimed := map[string][]Step{}
	for _, entry := range r.Steps {
		unclaimed[entry.Hash] = append(unclaimed[entry.Hash], entry)
	}
	hasOnce := map[plan.Kind]bool{}
	for _, step := range steps {
		hasOnce[step.Kind] = hasOnce[step.Kind] || step.Once
	}
	twins := map[string]int{}
	for i, step := range steps {
		if !hasOnce[step.Kind] {
			continue
		}
		w := Work{Digest: digest(i)}
		alike := unclaimed[r.Hash(w.Digest)]
		if len(alike) == 0 {
			continue
		}
		entry := alike[0]
		unclaimed[entry.Hash] = alike[1:]
		if !step.Once || !r.isOwn(entry, step) {
			continue
		}
		w.Twin = twins[w.Digest]
		twins[w.Digest]++
		if entry.State == Done && !entry.Passed {
			found(i, w, entry)
		}
	}
}

// isOwn reports whether a step's entry is about this copy's machine, or about none.
func (r *Record) isOwn(entry Step, step *plan.Step) bool {
	return step.Kind == plan.KindLocalExec || r.Version == 1 || entry.Login > 0 && r.Logins[entry.Login-1].Host == r.Host
}

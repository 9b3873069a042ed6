package record

import (
	"slices"

	"tfprov/hclspec/plan"
)

// Mark says that a step with "once" has succeeded, or that only its reboot remains.
type Mark struct {
	// Sign is of the step's fingerprint.
	Sign
	// Captures and Boot are as in [Step]. Boot is set only while the reboot remains.
	Captures []string `json:"captures,omitempty"`
	Boot     []string `json:"boot,omitempty"`
	// User is a hash of who logged in, and Twin is as in [Work].
	User string `json:"user"`
	Twin int    `json:"twin,omitempty"`
	// Local is set for a step that has no host. Every copy holds its mark.
	Local bool `json:"local,omitempty"`

	// host names the machine, as in [Record.Host], whose copies alone hold the mark.
	host string
}

// Work is what a [Mark] is about.
type Work struct {
	// Digest is the step's fingerprint.
	Digest string
	// Host and User are empty for a local step.
	Host, User string
	// Twin counts the earlier steps with "once" that have the same three.
	Twin int
	// UserMatters is set if another user has such a step on that machine too.
	UserMatters bool
	// Values are those that [TakenValues] gives.
	Values []string
}

func newMark(w Work, salt string) Mark {
	return Mark{
		Sign: Sign{Salt: salt, Hash: hashWith(salt, w.Digest)}, Captures: hashValues(salt, w.Values),
		User: hashWith(salt, w.User)[:shortHashLength], Twin: w.Twin,
	}
}

// isFor holds whatever values the work took.
func (m Mark) isFor(w Work) bool {
	if m.host != w.Host || m.Twin != w.Twin || !m.isOf(w.Digest) {
		return false
	}
	return !w.UserMatters || m.User == newMark(w, m.Salt).User
}

func (m Mark) isWaiting() bool { return m.Boot != nil }

// Progress returns how far some work has got: Done, Waiting with its boot, or no state.
func (l Lasting) Progress(w Work) (entry Step) {
	for _, m := range l.Once {
		switch {
		case !m.isFor(w) || !holdsValues(m.Salt, m.Captures, w.Values):
		case m.isWaiting():
			entry = Step{State: Waiting, Boot: m.Boot}
		default:
			return Step{State: Done}
		}
	}
	return entry
}

// WithProgress notes how far some work has got. Nothing takes a success back.
func (l Lasting) WithProgress(w Work, salt string, entry Step) Lasting {
	l.Once = without(l.Once, func(m Mark) bool { return m.isWaiting() && m.isFor(w) })
	if l.Progress(w).State == Done || entry.State != Done && entry.State != Waiting {
		return l
	}
	m := newMark(w, salt)
	m.Boot = entry.Boot
	return l.withMark(m, w.Host)
}

// WithSuccess adds the mark for an entry that a record shows as done, unless there is one.
func (l Lasting) WithSuccess(w Work, r *Record, entry Step) Lasting {
	if slices.ContainsFunc(l.Once, func(m Mark) bool { return !m.isWaiting() && m.isFor(w) }) {
		return l
	}
	m := newMark(w, r.Salt)
	m.Captures = entry.Captures
	return l.withMark(m, w.Host)
}

func (l Lasting) withMark(m Mark, host string) Lasting {
	m.host, m.Local = host, host == ""
	isSame := func(other Mark) bool {
		return other.Sign == m.Sign && other.User == m.User && other.Twin == m.Twin && other.host == m.host && other.isWaiting() == m.isWaiting()
	}
	if !slices.ContainsFunc(l.Once, isSame) {
		l.Once = append(slices.Clip(l.Once), m)
	}
	return l
}

// WithMarks adds those of a copy that lies on a host. Local ones count if asked.
func (l Lasting) WithMarks(marks []Mark, host string, local bool) Lasting {
	for _, m := range marks {
		switch {
		case !m.Local:
			l = l.withMark(m, host)
		case local:
			l = l.withMark(m, "")
		}
	}
	return l
}

// WithoutMarksFor drops those of some work, whatever values it took.
func (l Lasting) WithoutMarksFor(w Work) Lasting {
	l.Once = without(l.Once, func(m Mark) bool { return m.isFor(w) })
	return l
}

// WithoutMarksOn drops those of a machine.
func (l Lasting) WithoutMarksOn(host string) Lasting {
	l.Once = without(l.Once, func(m Mark) bool { return m.host == host })
	return l
}

// Successes returns, by index, the entries of the steps with "once" that this copy shows
// as run, whether or not they had "once" then. Version 2 speaks only for local steps and
// its own machine. Digest gives the fingerprint of step i.
func (r *Record) Successes(steps []*plan.Step, subjects []Subject, digest func(i int) string) map[int]Step {
	// Steps that are alike take the entries that are alike in turn.
	type likeness struct{ hash, account string }
	unclaimed := map[likeness][]Step{}
	for _, entry := range r.Steps {
		key := likeness{hash: entry.Hash}
		if entry.Login > 0 {
			login := r.Logins[entry.Login-1]
			key.account = login.Host + login.Account
		}
		unclaimed[key] = append(unclaimed[key], entry)
	}
	hasOnce := map[plan.Kind]bool{}
	for _, step := range steps {
		hasOnce[step.Kind] = hasOnce[step.Kind] || step.Once
	}
	successes := map[int]Step{}
	for i, step := range steps {
		if !hasOnce[step.Kind] {
			continue
		}
		key := likeness{hash: r.Hash(digest(i))}
		if place := subjects[i].Place; place != nil && r.Version > 1 {
			key.account = r.Host + r.login(place.Account, r.Host).Account
		}
		alike := unclaimed[key]
		if len(alike) == 0 {
			continue
		}
		unclaimed[key] = alike[1:]
		if step.Once && alike[0].State == Done && !alike[0].Passed {
			successes[i] = alike[0]
		}
	}
	return successes
}

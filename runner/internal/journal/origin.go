package journal

import (
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
)

// One file may be run once for each of many servers, all of which use one load
// balancer in a later step. So only the machine of the first place, the origin,
// has the record under its plain name. Any other has it under a name that tells
// which origin it is for.

// NameFor returns [transport.Login.Record] and [transport.Login.RecordOn] for a
// login over conn. It changes nothing, so attempts to log in may call it at once.
func (j *Journal) NameFor(conn *plan.Connection) (string, func(transport.Facts) string) {
	p := j.find(conn)
	if e := j.entry; p != nil && p.name == "" && e != nil && e.reconnect == p {
		p = e.place
	}
	switch {
	case p != nil && p.name != "":
		return p.name, nil
	case j.origin == nil || j.origin.conn == nil || p == j.places[0]:
		return j.Name(), nil
	}
	return j.Name(), func(facts transport.Facts) string {
		if sameMachine(j.origin.facts, facts) {
			return j.Name()
		}
		return record.GuestName(j.Name(), j.originName)
	}
}

// sameMachine also holds for a machine whose ID a step has changed.
func sameMachine(a, b transport.Facts) bool {
	return record.MachineOf(a) == record.MachineOf(b) || sameBoot(a, b)
}

func sameBoot(a, b transport.Facts) bool {
	return a.Status.Boot.Known() && a.Status.Boot == b.Status.Boot
}

// name notes under which name a first login has read the record.
func (j *Journal) name(p *Place, facts transport.Facts) {
	name, nameOn := j.NameFor(p.conn)
	if nameOn != nil {
		name = nameOn(facts)
	}
	p.name = name
}

// findOrigin takes a place that has just been seen for the origin if it is the
// first, or answers for the first. Other machines must then be read again.
func (j *Journal) findOrigin(p *Place) {
	first := j.places[0]
	adopted := j.config.Adopt && j.standIn(first) == p
	if j.origin != nil || p != first && !adopted && !p.found.AnswersFor(&first.found) {
		return
	}
	j.origin, j.originName = p, record.OriginOf(&p.found)
	for _, other := range j.Places() {
		if other.Seen() && !sameMachine(other.facts, p.facts) {
			other.forget()
		}
	}
}

// HasOrigin reports whether the first place, or one that answers for it, has been read.
func (j *Journal) HasOrigin() bool { return j.origin != nil }

// UnreadOrigin returns the first place, or nil if [Journal.HasOrigin].
func (j *Journal) UnreadOrigin() *Place {
	if j.HasOrigin() {
		return nil
	}
	return j.places[0]
}

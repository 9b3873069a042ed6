package record

import (
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
)

// newest returns the latest copy of the last run's record, or nil. Every run
// marks its first place before any step, so the first copy says which run that is.
func newest(places []*Place) *Record {
	var latest *Record
	for _, p := range places {
		switch {
		case !p.Copy.MadeOn(p.Facts):
		case latest == nil, p.Holds(latest) && p.Copy.Revision > latest.Revision:
			latest = p.Copy
		}
	}
	return latest
}

// LastRun returns the newest copy of what last ran on the first place's machine, or nil.
func LastRun(places []*Place) *Record {
	stored, _ := find(places)
	return stored
}

// find returns the record to judge by, or the verdict if there is none.
func find(places []*Place) (*Record, Verdict) {
	first, stored := places[0], newest(places)
	switch {
	case !first.Seen && (stored == nil || !stored.standsIn(places, first)):
		return nil, Verdict{Unread: first}
	case !first.Seen || first.Copy.MadeOn(first.Facts):
		return stored, Verdict{}
	case first.Copy != nil:
		return nil, Verdict{Reason: "the record was made on another machine"}
	default:
		return nil, Verdict{Reason: "it is not provisioned yet"}
	}
}

// standsIn reports whether some place that was read is on the machine of one that takes no login.
func (r *Record) standsIn(places []*Place, closed *Place) bool {
	// Version 1 has a single copy, in the home of the first login.
	return r.Version == 1 || slices.ContainsFunc(r.Logins, func(login Login) bool { return r.vouchedFor(places, closed, login) })
}

func (r *Record) vouchedFor(places []*Place, closed *Place, login Login) bool {
	return slices.ContainsFunc(places, func(witness *Place) bool { return r.vouches(witness, closed, login) })
}

// MayBeRebooting reports whether a run that has not ended may be waiting for the
// host of its next step, which takes no login now although it took one then.
func MayBeRebooting(places []*Place, steps []Subject) bool {
	r := newest(places)
	if r == nil || !r.MayBeLive() {
		return false
	}
	next := r.next()
	if next >= len(steps) || steps[next].Place == nil || steps[next].Place.Seen {
		return false
	}
	return slices.ContainsFunc(r.Logins, func(login Login) bool { return login == r.login(steps[next].Place.Account, login.Host) })
}

// next returns the step, counted from 0, at which an unfinished run was last seen.
func (r *Record) next() int {
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.State.UnderWay() }); i >= 0 {
		return i
	}
	return len(r.Steps)
}

// checkHosts returns a verdict, and false, unless the host that each step reaches
// now shows that step as the record has it.
func (r *Record) checkHosts(q Question) (Verdict, bool) {
	var unread *Place
	for i, entry := range r.Steps {
		place := q.Steps[i].Place
		if entry.Login == 0 || place == nil || r.runsAgain(entry) {
			continue
		}
		login := r.Logins[entry.Login-1]
		switch {
		case !place.Seen && !r.vouchedFor(q.Places, place, login):
			unread = place
		case place.Seen && (!place.Holds(r) || place.Copy.Host != login.Host), !r.shownOn(q.Places, login.Host, i):
			return Verdict{Reason: fmt.Sprintf("the host of step %d has no record of it", i+1)}, false
		}
	}
	// The last run may have got further than this copy knows, on the host of its next step.
	if next := len(r.Steps); unread == nil && r.mayHaveGoneOn(q.Instance) && next < len(q.Steps) {
		if place := q.Steps[next].Place; place != nil && !place.Seen && !r.standsIn(q.Places, place) {
			unread = place
		}
	}
	return Verdict{Unread: unread}, unread == nil
}

// mayHaveGoneOn reports whether a run that was cut off may have begun the step after its last entry.
func (r *Record) mayHaveGoneOn(in *plan.Instance) bool {
	last := len(r.Steps) - 1
	if last < 0 || !r.MayBeLive() {
		return r.MayBeLive()
	}
	state := r.Steps[last].State
	return !state.UnderWay() && (state != Failed || in.Steps[last].ContinueOnFailure)
}

// shownOn reports whether a host's own copy has got as far as step i, which that
// of a machine put back to an earlier snapshot has not.
func (r *Record) shownOn(places []*Place, host string, i int) bool {
	if r.Steps[i].State == Failed {
		return true
	}
	return slices.ContainsFunc(places, func(p *Place) bool {
		return p.Holds(r) && p.Copy.Host == host && i < len(p.Copy.Steps) &&
			p.Copy.Steps[i].Hash == r.Steps[i].Hash && p.Copy.Steps[i].State != Failed
	})
}

// runsAgain reports whether a resumed run repeats the step of an entry.
func (r *Record) runsAgain(entry Step) bool {
	return !r.Finished && (entry.State == Failed || entry.State == Unsure)
}

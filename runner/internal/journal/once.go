package journal

import (
	"context"
	"fmt"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/record"
)

// digest returns the fingerprint of step i as it was last read, or "" if a file of its is missing.
func (j *Journal) digest(ctx context.Context, i int) string {
	if _, read := j.digests[i]; !read {
		j.readDigest(ctx, i)
	}
	return j.digests[i]
}

func (j *Journal) readDigest(ctx context.Context, i int) {
	digest, err := j.config.Fingerprints.Step(ctx, j.config.Instance.Steps[i])
	if err != nil {
		digest = ""
	}
	j.digests[i] = digest
}

// witness returns p if it has been read, or else one that has, on the machine to
// which p used to lead. A step that runs once may have closed its own way in.
func (j *Journal) witness(p *Place) *Place {
	if p == nil || p.Seen() {
		return p
	}
	for _, other := range j.Places() {
		if other.found.AnswersFor(&p.found) && other.found.Copy.Version > 1 {
			return other
		}
	}
	return nil
}

// hostOf names the machine of step i. It is empty for a local step, and if the machine is not known.
func (j *Journal) hostOf(i int) string {
	if p := j.witness(j.placeOf(j.subjects[i].Place)); p != nil {
		return p.host
	}
	return ""
}

// work describes step i, which has "once" and this fingerprint.
func (j *Journal) work(ctx context.Context, i int, digest string) record.Work {
	in := j.config.Instance
	w := record.Work{Digest: digest, Host: j.hostOf(i), Values: record.TakenValues(in, in.Steps[i], j.config.Captured)}
	for earlier, step := range in.Steps[:i] {
		if step.Once && j.digest(ctx, earlier) == digest && j.hostOf(earlier) == w.Host {
			w.Twin++
		}
	}
	return w
}

// Unchecked returns a connection that must be seen to work before [Journal.IsDoneOnce]
// can be trusted for step i, or nil. The step has been foreseen.
func (j *Journal) Unchecked(i int) *plan.Connection {
	own := j.placeOf(j.subjects[i].Place)
	if own == nil && !j.HasOrigin() {
		own = j.places[0]
	}
	switch witness := j.witness(own); {
	case own == nil:
		return nil
	case witness == nil:
		return own.conn
	case j.mayBeReplaced[witness.host]:
		return witness.conn
	}
	return nil
}

// Checked notes that conn has just been seen to work.
func (j *Journal) Checked(conn *plan.Connection) { delete(j.mayBeReplaced, j.Place(conn).host) }

// ranCommandOn notes that a command has run on a place, or locally if that is nil.
// It may have replaced any other machine.
func (j *Journal) ranCommandOn(own *Place) {
	for _, p := range j.Places() {
		if p.Seen() {
			j.mayBeReplaced[p.host] = own == nil || p.host != own.host
		}
	}
}

// IsDoneOnce reports whether step i, which has "once", has succeeded on its machine
// as it is now. A download whose files are missing has not.
func (j *Journal) IsDoneOnce(ctx context.Context, i int) bool {
	isRemote := j.config.Instance.Steps[i].Kind != plan.KindLocalExec
	if j.state == nil || isRemote && j.hostOf(i) == "" {
		return false
	}
	if download := j.subjects[i].Download; download != nil && !record.SeemsFetched(download) {
		return false
	}
	j.readDigest(ctx, i)
	return j.digests[i] != "" && j.state.Lasting.IsDone(j.work(ctx, i, j.digests[i]))
}

// CannotRemember reports whether a success of step i is known to have no place to be stored.
func (j *Journal) CannotRemember(i int) bool {
	p := j.placeOf(j.subjects[i].Place)
	if p == nil {
		p = j.origin
	}
	return p != nil && (p.facts.CannotStore || p.conn == nil && j.local == nil)
}

// Unreadable says why a copy that was found cannot be read, or returns nil.
func (j *Journal) Unreadable() error {
	for _, p := range j.places {
		if p.unreadable != nil {
			return fmt.Errorf("the run record %w", p.unreadable)
		}
	}
	return nil
}

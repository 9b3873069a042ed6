package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// lastLoginTimeout bounds the login that stores a run's final state.
const lastLoginTimeout = 30 * time.Second

var errOvertaken = fmt.Errorf("%w, and started while this one had no connection", record.ErrLocked)

// journal keeps an instance's run record up to date. Until open has found the
// record a home, and if there is none, it does nothing.
type journal struct {
	plan         *plan.Instance
	opts         Options
	destroy      bool
	config       session.Config
	report       *report.Reporter
	captures     *captures
	fingerprints *record.Fingerprinter

	// The record is on session's host, or in local.
	session *session.Session
	local   *record.Local

	begun bool
	// salts are those of the record as first found, and as this run writes it.
	salts []string
	// state is what the record should say. It is nil in a destroy run.
	state *record.Record
	// offered is what a script in flight may store by itself.
	offered [][]byte
	// unconfirmed is set while the host may lack the latest state.
	unconfirmed bool
}

// open finds the record and locks it. Only for -changed and -resume does it
// wait for the host, and say what may be skipped.
func (j *journal) open(ctx context.Context, readOnly bool) (record.Verdict, error) {
	opts := j.opts
	judge := opts.Changed || opts.Resume
	if opts.NoRecord {
		return record.Verdict{}, nil
	}
	conn, first, err := j.home(ctx, readOnly)
	name := record.Name(j.plan)
	switch {
	case err != nil:
		return record.Verdict{}, err
	case conn == nil && first != nil && judge:
		return record.Verdict{Reason: "its host is known only during the run"}, nil
	case conn == nil && first != nil:
		return record.Verdict{}, nil
	case conn == nil:
		if err := j.openLocal(name, readOnly); err != nil || !judge {
			return record.Verdict{}, err
		}
		return j.judge(ctx, record.ReadLocal(name), ""), nil
	}
	config := j.config
	config.Login = transport.Login{Record: name, ReadOnly: readOnly, Warn: j.report.WarnOnce}
	config.Admit = j.catchUp
	j.session = session.New(config, conn)
	if !judge {
		return record.Verdict{}, j.knock(ctx, first)
	}
	timeout := conn.Timeout
	if first != nil && first.Wait != nil && !readOnly {
		timeout = max(timeout, first.Timeout)
	}
	host, err := j.session.Reach(ctx, timeout, "a connection, to read the run record")
	if err != nil {
		return record.Verdict{}, err
	}
	return j.judge(ctx, host.Facts().Record, host.Facts().MachineID), nil
}

// home returns the first remote step and the record's connection. A nil
// connection beside a step means that the host depends on this run.
func (j *journal) home(ctx context.Context, readOnly bool) (*plan.Connection, *plan.Step, error) {
	p := j.plan
	var first *plan.Step
	if i := slices.IndexFunc(p.Steps, func(s *plan.Step) bool { return !s.Disabled && s.Kind != plan.KindLocalExec }); i >= 0 {
		first = p.Steps[i]
	}
	switch {
	case p.RecordConnection != nil || first == nil:
		return p.RecordConnection, first, nil
	case j.destroy && first.Pending == nil:
		return nil, nil, nil
	case first.Pending == nil || readOnly || slices.ContainsFunc(first.Pending.Needs, func(ref plan.CaptureRef) bool { return ref.Instance == p }):
		return nil, first, nil
	}
	resolved, err := j.captures.resolve(ctx, first)
	if err != nil {
		return nil, nil, err
	}
	return resolved.Connection, first, nil
}

func (j *journal) openLocal(name string, readOnly bool) error {
	if readOnly || len(j.plan.Steps) == 0 && record.ReadLocal(name) == nil {
		return nil
	}
	var err error
	if j.local, err = record.OpenLocal(name); err != nil && !errors.Is(err, record.ErrLocked) {
		j.warn(err)
		return nil
	}
	return err
}

// knock takes the lock ahead of steps that would not. It does not insist,
// because such a step may be what starts the host.
func (j *journal) knock(ctx context.Context, firstRemote *plan.Step) error {
	steps := j.plan.Steps
	first := slices.IndexFunc(steps, func(s *plan.Step) bool { return !s.Disabled })
	if first >= 0 && steps[first] == firstRemote && !j.destroy {
		return nil
	}
	if err := j.session.TryLogin(ctx); failure.IsBusy(err) {
		return err
	}
	return nil
}

func (j *journal) judge(ctx context.Context, data []byte, machineID string) record.Verdict {
	var stored *record.Record
	if data != nil {
		var err error
		if stored, err = record.Decode(data); err != nil {
			j.report.Warn("The run record " + err.Error() + ", so the instance counts as not provisioned.")
		}
	}
	return j.fingerprints.Judge(ctx, stored, record.Question{Instance: j.plan, MachineID: machineID, Resume: j.opts.Resume, Captured: j.captures.get})
}

func (j *journal) active() bool { return j.begun && (j.session != nil || j.local != nil) }

// begin marks the record unfinished, or clears it in a destroy run.
func (j *journal) begin(ctx context.Context, kept *record.Record) {
	if j.begun, j.state = true, kept; kept == nil && !j.destroy {
		j.state = record.New(j.plan)
		j.state.Machine = j.state.Hash("")
	}
	if j.session == nil || j.session.Current() == nil {
		j.store(ctx)
		return
	}
	host := j.session.Current()
	_ = j.catchUp(host)
	// A remote step waits for the mark by itself, but a local one would not.
	if len(j.plan.Steps) > 0 && j.plan.Steps[0].Kind == plan.KindLocalExec {
		_, _ = host.Status(ctx)
	}
}

// catchUp gives a new login what an earlier one may not have delivered.
func (j *journal) catchUp(host transport.Host) error {
	found := host.Facts().Record
	var salt string
	if stored, err := record.Decode(found); err == nil {
		salt = stored.Salt
	}
	if j.salts == nil {
		j.salts = []string{"", salt}
	}
	if !j.begun {
		return nil
	}
	if j.state != nil {
		// No lock outlives a login, so another run may have come in between two.
		if j.salts = append(j.salts[:2], j.state.Salt); !slices.Contains(j.salts, salt) {
			j.begun, j.unconfirmed = false, false
			return errOvertaken
		}
		j.state.Machine = j.state.Hash(host.Facts().MachineID)
	}
	if bytes.Equal(found, j.encode()) || found != nil && slices.ContainsFunc(j.offered, func(o []byte) bool { return bytes.Equal(found, o) }) {
		j.unconfirmed = false
		return nil
	}
	j.unconfirmed = true
	_ = host.Store(context.WithoutCancel(j.config.Interrupt), j.encode())
	return nil
}

func (j *journal) encode() []byte {
	if j.state == nil {
		return nil
	}
	return j.state.Encode()
}

func (j *journal) store(ctx context.Context) {
	j.offered = nil
	switch {
	case !j.active():
	case j.local != nil:
		if err := j.local.Store(j.encode()); err != nil {
			j.warn(err)
		}
	default:
		// Without a login now, the next one catches up.
		if j.unconfirmed = true; j.session.Current() != nil {
			_ = j.session.Current().Store(context.WithoutCancel(ctx), j.encode())
		}
	}
}

// set records how far step i, counted from 0, has got.
func (j *journal) set(ctx context.Context, i int, entry func(*record.Record) record.Step) {
	if j.active() && j.state != nil {
		j.state = j.state.With(i, entry(j.state))
		j.store(ctx)
	}
}

// unset marks step i as failed, if it is only under way.
func (j *journal) unset(ctx context.Context, i int) {
	if entry := j.entry(i); entry.State == record.Started || entry.State == record.Waiting {
		j.state = j.state.With(i, record.Step{Hash: entry.Hash, State: record.Failed})
		j.store(ctx)
	}
}

// entry returns what is recorded of step i.
func (j *journal) entry(i int) record.Step {
	if !j.active() || j.state == nil || i >= len(j.state.Steps) {
		return record.Step{}
	}
	return j.state.Steps[i]
}

// offer returns the records that a script on s may store as it succeeds or
// fails, each nil if there is no need.
func (j *journal) offer(s *session.Session, i int, entry func(*record.Record) record.Step) (success, failure []byte) {
	if j.offered = nil; !j.active() || j.state == nil || s != j.session {
		return nil, nil
	}
	success = j.state.With(i, entry(j.state)).Encode()
	if now := j.entry(i); now.State == record.Started {
		failure = j.state.With(i, record.Step{Hash: now.Hash, State: record.Failed}).Encode()
	}
	j.offered = [][]byte{success, failure}
	return success, failure
}

func (j *journal) finish(ctx context.Context) {
	if j.active() && j.state != nil {
		j.state.Finished = true
		j.store(ctx)
	}
}

// close delivers the final state and gives up the lock.
func (j *journal) close(ctx context.Context) {
	if j.local != nil {
		j.local.Close()
	}
	s := j.session
	if s == nil {
		return
	}
	if s.Current() != nil && s.Close(ctx) == nil {
		return
	}
	// After a failure the record is unfinished either way, and the host may be gone.
	if !j.unconfirmed || j.state != nil && !j.state.Finished {
		return
	}
	ctx, cancel := s.Cleanup(ctx, lastLoginTimeout)
	defer cancel()
	var err error
	for range 3 {
		if j.state == nil || s.State() == session.Away {
			err = s.TryLogin(ctx)
		} else {
			_, err = s.Reach(ctx, min(s.Conn().Timeout, lastLoginTimeout), "a connection, to store the run record")
		}
		if err != nil {
			break
		}
		if err = s.Close(ctx); err == nil {
			return
		}
	}
	j.warn(err)
}

func (j *journal) warn(err error) {
	j.report.WarnOnce("The run record cannot be written (" + err.Error() + "), so -changed and -resume cannot rely on this run.")
}

// entry is one step's place in the journal.
type entry struct {
	journal *journal
	index   int
	// digest waits for the step's fingerprint.
	digest func() string
}

func (e *entry) Recorded() record.Step { return e.journal.entry(e.index) }

func (e *entry) Set(ctx context.Context, state record.State, boot transport.Boot) {
	e.journal.set(ctx, e.index, e.at(state, boot))
}

func (e *entry) Withdraw(ctx context.Context) { e.journal.unset(ctx, e.index) }

func (e *entry) Offer(s *session.Session, state record.State, boot transport.Boot) (success, failure []byte) {
	return e.journal.offer(s, e.index, e.at(state, boot))
}

func (e *entry) at(state record.State, boot transport.Boot) func(*record.Record) record.Step {
	return func(r *record.Record) record.Step {
		in := e.journal.plan
		step := record.Step{Hash: r.Hash(e.digest()), State: state, Captures: r.Captures(in, in.Steps[e.index], e.journal.captures.get)}
		if state == record.Started || state == record.Waiting {
			step.Boot = boot[:]
		}
		return step
	}
}

package runner

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/connect"
)

// State is what an instance's run record says of it.
type State string

// The states.
const (
	// UpToDate means that a run under [Options.Changed] would skip the instance.
	UpToDate State = "up to date"
	// Changed means that its last run succeeded, and that such a run may not skip it.
	Changed State = "changed"
	// Unfinished means that its last run failed or was cut off.
	Unfinished State = "unfinished"
	// Running means that a run holds its lock.
	Running State = "running"
	// New means that its machine has no record of it.
	New State = "new"
	// Unreachable means that its record cannot be read.
	Unreachable State = "unreachable"
)

// InstanceStatus is one instance's part of [Status]. Its text is masked.
type InstanceStatus struct {
	Address string
	// Host has a port unless that is the protocol's own. It is empty if there is no host, or none is known.
	Host  string
	State State
	// Reason is a phrase such as "step 2 changed", or empty.
	Reason string
	// LastRun is when the last run ended. It is zero if the record does not say.
	LastRun time.Time
}

// Status reads the run records, changing nothing, and returns the status of each
// instance in order. It gives up on hosts as [Preview] does. Of opts it uses
// Parallelism, RecordDir and Log. Sink receives only warnings.
func Status(ctx context.Context, p *plan.Plan, opts Options, sink event.Sink) ([]InstanceStatus, error) {
	connector := connect.New(opts.Log)
	defer connector.Close()
	return statusOver(ctx, connector, p, opts, sink)
}

func statusOver(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) ([]InstanceStatus, error) {
	if p.Destroy || p.AfterApply {
		return nil, errors.New("a status takes a plan of the create steps, with their present values")
	}
	opts = Options{Changed: true, Parallelism: opts.Parallelism, RecordDir: opts.RecordDir, Log: opts.Log}
	r := newReadOnlyRun(ctx, connector, p, opts, func(e event.Event) {
		if _, isWarning := e.(event.Warning); isWarning {
			sink(e)
		}
	})
	instances := instancesOf(p)
	all := make([]InstanceStatus, len(instances))
	each(r.opts, len(instances), func(i int) { all[i] = r.newInstance(instances[i]).status(ctx) })
	if ctx.Err() != nil {
		return nil, interruptedError{ctx}
	}
	followCaptures(instances, all)
	return all, nil
}

// followCaptures takes back "up to date" from the instances that use a value which a run may capture anew.
func followCaptures(instances []*plan.Instance, all []InstanceStatus) {
	mayRun := map[*plan.Instance]bool{}
	isNew := func(ref plan.CaptureRef) bool { return mayRun[ref.Instance] }
	takesNewValue := func(step *plan.Step) bool { return needsAny(step, isNew) }
	for i, in := range instances {
		step := slices.IndexFunc(in.Steps, takesNewValue)
		if step >= 0 && all[i].State == UpToDate {
			all[i].State, all[i].Reason = Changed, newValueReason(step)
		}
		mayRun[in] = all[i].State != UpToDate
	}
}

func (in *instance) status(ctx context.Context) InstanceStatus {
	defer in.logins.Close(ctx)
	status := InstanceStatus{Address: in.plan.Address}
	if in.plan.Host != nil {
		status.Host = hostName(in.report.Route(in.plan.Host))
	}
	verdict, err := in.consult(ctx)
	locked := false
	if err == nil && in.hasRecord {
		locked, err = in.logins.Locked(ctx)
	}
	last := in.journal.LastRun()
	if last != nil {
		status.LastRun = last.Ended
	}
	switch {
	case err != nil:
		status.State, status.Reason = Unreachable, in.otherHost(verdict, status.Host)+in.report.Failure(err, nil, false).Detail
	case !in.hasRecord:
		status.State, status.Reason = Unreachable, verdict.Reason
	case locked:
		status.State = Running
	default:
		status.State, status.Reason = stateOf(in.plan, last, verdict)
	}
	return status
}

// otherHost starts a reason with the host that a verdict waits for, unless that is the instance's own.
func (in *instance) otherHost(verdict record.Verdict, own string) string {
	place := in.journal.Unread(verdict)
	if place == nil || place.Conn() == nil {
		return ""
	}
	if name := hostName(in.report.Route(place.Conn())); name != own {
		return "a step's host, " + name + ": "
	}
	return ""
}

// stateOf is for an instance whose record has been read, and that no run is at work on.
func stateOf(in *plan.Instance, last *record.Record, verdict record.Verdict) (state State, reason string) {
	switch {
	case verdict.Fetch != nil:
		return Changed, fetchReason(verdict)
	case verdict.Unchanged:
		return UpToDate, ""
	case last == nil:
		return New, ""
	case !last.Finished:
		return Unfinished, last.WhereItStopped(in)
	}
	return Changed, verdict.Reason
}

func hostName(route event.Connecting) string {
	usual := []int{22}
	if route.Protocol == plan.WinRM {
		usual = []int{5985, 5986}
	}
	if slices.Contains(usual, route.Target.Port) {
		return route.Target.Host
	}
	return net.JoinHostPort(route.Target.Host, strconv.Itoa(route.Target.Port))
}

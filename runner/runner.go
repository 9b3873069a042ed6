// Package runner carries out a plan: [Run] provisions, [Preview] says what a run
// would skip, and [Status] what the hosts remember. [Exec] and [Shell] run one command.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/connect"
)

// Options adjusts a run. The zero value runs everything, ten instances at a time.
type Options struct {
	Parallelism int
	// Changed skips instances whose last success matches the plan. Resume does
	// too, and continues unfinished instances.
	Changed, Resume bool
	// NoRecord neither reads nor writes run records.
	NoRecord bool
	// RecordOnly marks the instances as done, and runs no step.
	RecordOnly bool
	// RecordDir is the folder whose .tfprov holds the records of instances that
	// have no host. Empty means the working directory.
	RecordDir string
	// Force runs steps whatever their once and on_change say.
	Force bool
	// Diff makes [Preview] compare each upload with its host.
	Diff bool
	// CallerMayContinue says that the caller may go on to other steps after a
	// failure, so a failed script must not leave its host about to reboot.
	CallerMayContinue bool
	// CallerRecordsSuccess says that the caller takes a success as done for good.
	// A script fails, then, where it would succeed without being recorded as done.
	CallerRecordsSuccess bool
	// LockTimeout is how long an instance waits for another run of it to end.
	LockTimeout time.Duration
	// Log receives debug traces, which the handler must mask. Nil discards them.
	Log *slog.Logger
}

// Check returns the error with which [Run] and [Preview] would refuse to start.
func (o Options) Check(p *plan.Plan) error {
	if o.RecordOnly && (o.NoRecord || o.Changed || o.Resume || p.Destroy) {
		return errors.New("RecordOnly cannot be combined with NoRecord, Changed, Resume or a destroy plan")
	}
	for _, target := range p.Targets {
		for _, in := range target.Instances {
			if err := o.checkRecord(in); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkRecord refuses an instance that needs a record and would have none.
func (o Options) checkRecord(in *plan.Instance) error {
	i := slices.IndexFunc(in.Steps, needsRecord)
	if i < 0 || o.Force {
		return nil
	}
	argument := "on_change"
	if in.Steps[i].Once {
		argument = "once"
	}
	needs := fmt.Sprintf("%s in the step at %s:%d needs the run record", argument, in.Steps[i].Source.Filename, in.Steps[i].Source.Line)
	switch {
	case o.NoRecord:
		return errors.New(needs + ", which -record=false turns off. Leave that out, or add -force to run such steps every time")
	case findsOwnHost(in):
		return fmt.Errorf("%s, and %s has none, since it captures the address of its own host. "+
			"Capture that in an earlier target, or add -force to run such steps every time", needs, in.Address)
	}
	return nil
}

// Run carries out p and reports to sink. Cancelling ctx stops the running
// steps, and Run returns within a few seconds. The error joins an
// [InstanceError] for each failed instance, all of which sink has already been told.
func Run(ctx context.Context, p *plan.Plan, opts Options, sink event.Sink) error {
	connector := connect.New(opts.Log)
	defer connector.Close()
	return runOver(ctx, connector, p, opts, sink)
}

func runOver(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) error {
	if p.AfterApply {
		return errors.New("a plan for after a Terraform apply can be previewed, and not run; apply, and then plan again")
	}
	if err := opts.Check(p); err != nil {
		return err
	}
	return newRun(ctx, connector, p, opts, sink).targets(ctx)
}

// Verdict is what a run would do with an instance.
type Verdict struct {
	// Unchanged is set if no step would run, except for a value that another instance needs.
	Unchanged bool
	// Done lists the steps, counted from 0, that a resumed run would skip.
	Done []int
	// Reason is a phrase such as "step 2 changed".
	Reason string
	// Steps has an element for each of the instance's steps.
	Steps []Forecast
}

// Forecast is what a run in which nothing fails would do with a step. Its text is masked.
type Forecast struct {
	// Skipped says why the step would not run, or is empty.
	Skipped string
	// Condition, if set, is what that depends on, as in "if a step that it watches changes anything".
	Condition string
	// Compared is set for an upload whose Differences are all that it would change.
	// A step that is skipped may differ too.
	Compared    bool
	Differences []Difference
}

// Difference is a path that an upload would change.
type Difference struct {
	// Path is on the host, and ends in a slash for a folder.
	Path string
	// Action is "create", "update", "delete", or "adjust" for the mode or owner alone.
	Action string
	// Note says what else changes, and why Diff is empty or cut short.
	Note string
	// Diff is the hunks of a unified diff.
	Diff string
}

// Preview reads the run records, changing nothing, and returns each instance's
// verdict under opts. An instance whose record cannot be reached, or that needs
// a captured value that would be skipped, has none and adds to the error. Sink
// receives only warnings and heartbeats. A host that gives no login is given up
// after ten seconds, for all instances.
//
// In a plan for after an apply, whatever is not known counts as changed, and an
// instance that is [plan.Instance.WhyDue] has its verdict without a login.
func Preview(ctx context.Context, p *plan.Plan, opts Options, sink event.Sink) (map[*plan.Instance]Verdict, error) {
	connector := connect.New(opts.Log)
	defer connector.Close()
	return previewOver(ctx, connector, p, opts, sink)
}

func previewOver(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) (map[*plan.Instance]Verdict, error) {
	if err := opts.Check(p); err != nil {
		return nil, err
	}
	r := newReadOnlyRun(ctx, connector, p, opts, func(e event.Event) {
		switch e.(type) {
		case event.Warning, event.Heartbeat:
			sink(e)
		}
	})
	return r.preview(ctx)
}

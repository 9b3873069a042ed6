// Package runner carries out a plan: [Run] provisions, and [Preview] says what
// a run would skip.
package runner

import (
	"context"
	"errors"
	"log/slog"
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

// Run carries out p and reports to sink. Cancelling ctx stops the running
// steps, and Run returns within a few seconds. The error joins an
// [InstanceError] for each failed instance, all of which sink has already been told.
func Run(ctx context.Context, p *plan.Plan, opts Options, sink event.Sink) error {
	connector := connect.New(opts.Log)
	defer connector.Close()
	return runOver(ctx, connector, p, opts, sink)
}

func runOver(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) error {
	if opts.RecordOnly && (opts.NoRecord || opts.Changed || opts.Resume || p.Destroy) {
		return errors.New("RecordOnly cannot be combined with NoRecord, Changed, Resume or a destroy plan")
	}
	return newRun(ctx, connector, p, opts, sink).targets(ctx)
}

// Verdict is what a run would do with an instance.
type Verdict struct {
	// Unchanged is set if no step would run.
	Unchanged bool
	// Done lists the steps, counted from 0, that a resumed run would skip.
	Done []int
	// Reason is a phrase such as "step 2 changed".
	Reason string
}

// Preview reads the run records, changing nothing, and returns each instance's
// verdict under opts. An instance whose record cannot be reached, or that needs
// a captured value that would be skipped, has none and adds to the error. Sink
// receives only warnings and heartbeats.
func Preview(ctx context.Context, p *plan.Plan, opts Options, sink event.Sink) (map[*plan.Instance]Verdict, error) {
	connector := connect.New(opts.Log)
	defer connector.Close()
	return previewOver(ctx, connector, p, opts, sink)
}

func previewOver(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) (map[*plan.Instance]Verdict, error) {
	r := newRun(ctx, connector, p, opts, func(e event.Event) {
		switch e.(type) {
		case event.Warning, event.Heartbeat:
			sink(e)
		}
	})
	return r.preview(ctx)
}

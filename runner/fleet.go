package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/transport"
)

const defaultParallelism = 10

// run is what the instances of one run share.
type run struct {
	plan    *plan.Plan
	opts    Options
	sink    event.Sink
	secrets *secret.Set
	log     *slog.Logger
	// interrupt is the caller's context.
	interrupt    context.Context
	connector    transport.Connector
	captures     captures
	fingerprints record.Fingerprinter

	mu       sync.Mutex
	summary  event.RunFinished
	failures *multierror.Error
}

func newRun(ctx context.Context, connector transport.Connector, p *plan.Plan, opts Options, sink event.Sink) *run {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if p.Destroy {
		// The record describes the create steps alone.
		opts.Changed, opts.Resume = false, false
	}
	return &run{plan: p, opts: opts, sink: sink, secrets: cmp.Or(p.Secrets, new(secret.Set)), log: log, interrupt: ctx, connector: connector}
}

func (r *run) targets(ctx context.Context) error {
	began, total := time.Now(), 0
	for _, target := range r.plan.Targets {
		total += len(target.Instances)
	}
	r.sink(event.RunStarted{Instances: total, Destroy: r.plan.Destroy})
	var halted string
	for _, target := range r.plan.Targets {
		if halted != "" {
			r.skip(target.Instances, halted)
		} else if !r.target(ctx, target) {
			halted = target.Address + " failed"
		}
		if ctx.Err() != nil {
			halted = errInterrupted.Error()
		}
	}
	r.summary.Elapsed = time.Since(began)
	r.summary.Interrupted = ctx.Err() != nil
	r.sink(r.summary)
	if r.summary.Interrupted && r.failures == nil {
		return errInterrupted
	}
	return r.failures.ErrorOrNil()
}

// target runs a target's batches, and reports whether later targets may start.
func (r *run) target(ctx context.Context, target *plan.Target) bool {
	all := target.Instances
	batches := slices.Collect(slices.Chunk(all, cmp.Or(target.Serial, len(all), 1)))
	failedBefore, started := r.summary.Failed, 0
	for i, batch := range batches {
		if target.Serial > 0 && ctx.Err() == nil {
			r.sink(event.BatchStarted{Target: target.Address, Number: i + 1, Of: len(batches), Length: len(batch)})
		}
		r.each(batch, func(in *plan.Instance) {
			if ctx.Err() != nil {
				r.skip([]*plan.Instance{in}, errInterrupted.Error())
				return
			}
			r.finished(r.newInstance(in).provision(ctx))
		})
		started += len(batch)
		if failed := r.summary.Failed - failedBefore; float64(failed)*100 > target.MaxFailPercentage*float64(len(all)) && ctx.Err() == nil {
			r.skip(all[started:], fmt.Sprintf("%d of %d instances failed", failed, len(all)))
			return false
		}
	}
	return true
}

// each calls do for the instances in order, as many at once as parallelism allows.
func (r *run) each(instances []*plan.Instance, do func(*plan.Instance)) {
	slots := make(chan struct{}, cmp.Or(max(r.opts.Parallelism, 0), defaultParallelism))
	var running sync.WaitGroup
	for _, in := range instances {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			do(in)
		})
	}
	running.Wait()
}

func (r *run) skip(instances []*plan.Instance, reason string) {
	for _, in := range instances {
		r.finished(event.InstanceFinished{Address: in.Address, Result: event.Skipped, Reason: reason})
	}
}

func (r *run) finished(e event.InstanceFinished) {
	r.sink(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.Result {
	case event.Provisioned:
		r.summary.Provisioned++
	case event.Unchanged:
		r.summary.Unchanged++
	case event.Skipped:
		r.summary.Skipped++
	case event.Failed:
		r.summary.Failed++
		r.failures = multierror.Append(r.failures, fmt.Errorf("%s: %s", e.Address, e.Failure.Detail))
	}
}

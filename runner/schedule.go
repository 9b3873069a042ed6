package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/report"
)

// schedule decides when each instance starts. It is for one goroutine, and the
// instances run on others.
type schedule struct {
	sink event.Sink
	// provision carries out an instance, and skip passes one over. Each reports what became of it.
	provision func(*plan.Target, *plan.Instance) event.Result
	skip      func(address, reason string)
	// slots is how many instances may run at once.
	slots int

	// open holds the targets that wait for no other and have not ended, in the plan's order.
	open    []*progress
	running int
	ended   chan ending
}

// progress is how far a target has come.
type progress struct {
	*plan.Target
	// place is its index in the plan.
	place int
	// waits counts the barriers that it has yet to pass, and holds are those that wait for it.
	waits int
	holds []*barrier
	// halt, once set, is why neither its further instances nor the targets behind it start.
	halt string

	started, running, failed int
}

// barrier holds some targets back until others have ended.
type barrier struct {
	// left counts the latter, and halt is that of the first to have one.
	left   int
	halt   string
	behind []*progress
}

// ending is the end of one instance.
type ending struct {
	target *progress
	result event.Result
}

// inOrder puts each target behind the one before it.
func inOrder(targets []*plan.Target) []*progress {
	all := unordered(targets)
	for i := 1; i < len(all); i++ {
		newBarrier(all[i-1]).hold(all[i])
	}
	return all
}

// byDependencies puts each target behind those that it depends on.
func byDependencies(targets []*plan.Target) []*progress {
	all := unordered(targets)
	earlier, barriers := map[*plan.Target]*progress{}, map[*plan.Group]*barrier{}
	for _, t := range all {
		for _, group := range t.After {
			if barriers[group] == nil {
				barriers[group] = newBarrier(members(group, earlier)...)
			}
			barriers[group].hold(t)
		}
		earlier[t.Target] = t
	}
	return all
}

// members passes over the targets that a caller has taken out of the plan.
func members(group *plan.Group, known map[*plan.Target]*progress) (found []*progress) {
	for _, target := range group.Targets {
		if t := known[target]; t != nil {
			found = append(found, t)
		}
	}
	return found
}

func unordered(targets []*plan.Target) (all []*progress) {
	for place, target := range targets {
		all = append(all, &progress{Target: target, place: place})
	}
	return all
}

func newBarrier(awaited ...*progress) *barrier {
	b := &barrier{left: len(awaited)}
	for _, t := range awaited {
		t.holds = append(t.holds, b)
	}
	return b
}

func (b *barrier) hold(t *progress) {
	if b.left == 0 {
		return
	}
	b.behind = append(b.behind, t)
	t.waits++
}

// run returns when every instance has ended or was skipped.
func (s *schedule) run(ctx context.Context, targets []*progress) {
	s.ended = make(chan ending)
	s.open = slices.DeleteFunc(slices.Clone(targets), func(t *progress) bool { return t.waits > 0 })
	for s.advance(ctx); s.running > 0; s.advance(ctx) {
		e := <-s.ended
		s.running--
		e.target.note(e.result)
	}
}

// advance does all that needs no wait. A free slot goes to the first target that can use it.
func (s *schedule) advance(ctx context.Context) {
	for i := 0; i < len(s.open) && s.running < s.slots; {
		t := s.open[i]
		if ctx.Err() != nil {
			t.halt = report.Interrupted
		}
		switch {
		case t.canStart():
			s.start(t)
		case t.running > 0:
			i++
		default:
			// What this opens comes later in the plan, and so at i or after it.
			s.open = slices.Delete(s.open, i, i+1)
			s.end(t)
		}
	}
}

func (t *progress) batchSize() int { return cmp.Or(t.Serial, len(t.Instances), 1) }

func (t *progress) isBetweenBatches() bool {
	return t.started%t.batchSize() == 0 || t.started == len(t.Instances)
}

func (t *progress) canStart() bool {
	awaitsBatch := t.isBetweenBatches() && t.running > 0
	return t.halt == "" && t.started < len(t.Instances) && !awaitsBatch
}

func (s *schedule) start(t *progress) {
	if t.Serial > 0 && t.isBetweenBatches() {
		batches := (len(t.Instances)-1)/t.Serial + 1
		s.sink(event.BatchStarted{Target: t.Address, Number: t.started/t.Serial + 1, Of: batches, Length: min(t.Serial, len(t.Instances)-t.started)})
	}
	in := t.Instances[t.started]
	t.started++
	t.running++
	s.running++
	go func() { s.ended <- ending{t, s.provision(t.Target, in)} }()
}

// note takes in the end of an instance. Failures count at the end of a batch.
func (t *progress) note(result event.Result) {
	t.running--
	if result == event.Failed {
		t.failed++
	}
	if t.running == 0 && t.isBetweenBatches() && t.hasFailed() {
		t.halt = fmt.Sprintf("%d of %d instances failed", t.failed, len(t.Instances))
	}
}

func (t *progress) hasFailed() bool {
	return float64(t.failed)*100 > t.MaxFailPercentage*float64(len(t.Instances))
}

// end skips what is left of a target, and opens those that waited for nothing else.
func (s *schedule) end(t *progress) {
	for _, in := range t.Instances[t.started:] {
		s.skip(in.Address, t.halt)
	}
	halt := t.halt
	if t.hasFailed() {
		halt = t.Address + " failed"
	}
	for _, b := range t.holds {
		b.left--
		b.halt = cmp.Or(b.halt, halt)
		if b.left == 0 {
			s.lift(b)
		}
	}
}

func (s *schedule) lift(b *barrier) {
	for _, t := range b.behind {
		t.waits--
		t.halt = cmp.Or(t.halt, b.halt)
		if t.waits == 0 {
			at, _ := slices.BinarySearchFunc(s.open, t, func(x, y *progress) int { return x.place - y.place })
			s.open = slices.Insert(s.open, at, t)
		}
	}
}

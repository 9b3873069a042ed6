// Package report turns what happens to an instance into masked events.
package report

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/failure"
)

const heartbeatInterval = 10 * time.Second

// Interrupted is the cause of what an interrupt ended.
const Interrupted = "interrupted"

// Config is what the reporters of a run share.
type Config struct {
	Sink    event.Sink
	Secrets *secret.Set
	// Describe gives the route of a connection.
	Describe func(*plan.Connection) event.Connecting
	// Interrupt ends when the user stops the run.
	Interrupt context.Context
}

// Reporter sends one instance's events. It is safe for concurrent use.
type Reporter struct {
	config Config
	began  time.Time

	mu      sync.Mutex
	step    event.Step
	waiting string
	warned  map[string]bool
}

// New returns the reporter of an instance that starts now.
func New(config Config, address string) *Reporter {
	return &Reporter{config: config, began: time.Now(), step: event.Step{Address: address}, warned: map[string]bool{}}
}

// Elapsed is the time since the instance started.
func (r *Reporter) Elapsed() time.Duration { return time.Since(r.began) }

// Enter makes step i, counted from 0, the one that events belong to.
func (r *Reporter) Enter(i int, step *plan.Step) event.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	source := step.Source
	source.Text = r.Mask(source.Text)
	r.step = event.Step{Address: r.step.Address, Number: i + 1, Kind: step.Kind, Name: r.Mask(step.Name), Source: source}
	r.waiting = ""
	return r.step
}

// Leave makes events belong to no step.
func (r *Reporter) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step, r.waiting = event.Step{Address: r.step.Address}, ""
}

// At returns the step that events belong to.
func (r *Reporter) At() event.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.step
}

// Send passes on an event whose text the caller has masked.
func (r *Reporter) Send(e event.Event) { r.config.Sink(e) }

// Mask hides the run's secrets in text.
func (r *Reporter) Mask(text string) string { return r.config.Secrets.Mask(text) }

// Beat sends heartbeats until the function that it returns is called.
func (r *Reporter) Beat() (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(heartbeatInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				r.Send(r.heartbeat())
			}
		}
	})
	return func() {
		close(done)
		beating.Wait()
	}
}

func (r *Reporter) heartbeat() event.Heartbeat {
	r.mu.Lock()
	defer r.mu.Unlock()
	return event.Heartbeat{Step: r.step, Elapsed: r.Elapsed(), Waiting: r.Mask(r.waiting)}
}

// Waiting sets what the next heartbeat says, or clears it with "".
func (r *Reporter) Waiting(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = text
}

// Notice says what tfprov is doing.
func (r *Reporter) Notice(text string) { r.Send(event.Notice{Step: r.At(), Text: r.Mask(text)}) }

// Warn reports a problem that does not fail the step.
func (r *Reporter) Warn(text string) { r.Send(event.Warning{Step: r.At(), Text: r.Mask(text)}) }

// WarnOnce is Warn for a problem that every step would meet again.
func (r *Reporter) WarnOnce(text string) {
	r.mu.Lock()
	again := r.warned[text]
	r.warned[text] = true
	r.mu.Unlock()
	if !again {
		r.Warn(text)
	}
}

// Route describes a connection, masked.
func (r *Reporter) Route(conn *plan.Connection) event.Connecting {
	e := r.config.Describe(conn)
	e.Step = r.At()
	for _, hop := range []*event.Hop{&e.Target, e.Bastion, e.Proxy} {
		if hop != nil {
			hop.Host, hop.User = r.Mask(hop.Host), r.Mask(hop.User)
		}
	}
	return e
}

// Connecting opens a login that a step needs.
func (r *Reporter) Connecting(conn *plan.Connection) { r.Send(r.Route(conn)) }

// Connected closes a Connecting.
func (r *Reporter) Connected() { r.Send(event.Connected{Step: r.At()}) }

// Rebooting opens a reboot.
func (r *Reporter) Rebooting() { r.Send(event.Rebooting{Step: r.At()}) }

// Rebooted closes a Rebooting.
func (r *Reporter) Rebooted(elapsed time.Duration) {
	r.Send(event.Rebooted{Step: r.At(), Elapsed: elapsed})
}

// Failure describes err for the user. With suppress set, it leaves out whatever
// may hold a secret that is too short to mask.
func (r *Reporter) Failure(err error, lastLines []string, suppress bool) *event.Failure {
	cause, detail := failure.Cause(err), err.Error()
	if interrupt := context.Cause(r.config.Interrupt); interrupt != nil && errors.Is(err, interrupt) {
		cause = Interrupted
		detail = strings.Replace(detail, interrupt.Error(), cause, 1)
	}
	if failure.IsBusy(err) {
		detail += ".\n\nTry again once it has ended, or wait for it with -lock-timeout=10m."
	}
	if suppress && !failure.IsPlain(err) {
		detail = cause + " (details suppressed due to sensitive value in config)"
	}
	return &event.Failure{Step: r.At(), Cause: cause, Detail: r.Mask(detail), LastLines: lastLines, Plain: failure.IsPlain(err), Lacks: failure.Lacks(err)}
}

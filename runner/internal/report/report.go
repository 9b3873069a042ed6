package runner

import (
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
)

const heartbeatInterval = 10 * time.Second

// reporter sends an instance's events, masked. It is safe for concurrent use.
type reporter struct {
	run   *run
	began time.Time

	mu      sync.Mutex
	step    event.Step
	waiting string
	warned  map[string]bool
}

func newReporter(r *run, address string) *reporter {
	return &reporter{run: r, began: time.Now(), step: event.Step{Address: address}, warned: map[string]bool{}}
}

// enter makes step i, counted from 0, the one that events belong to.
func (r *reporter) enter(i int, step *plan.Step) event.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	source := step.Source
	source.Text = r.mask(source.Text)
	r.step = event.Step{Address: r.step.Address, Number: i + 1, Kind: step.Kind, Name: r.mask(step.Name), Source: source}
	r.waiting = ""
	return r.step
}

func (r *reporter) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step, r.waiting = event.Step{Address: r.step.Address}, ""
}

func (r *reporter) at() event.Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.step
}

func (r *reporter) mask(text string) string { return r.run.secrets.Mask(text) }

// beat sends heartbeats until the function that it returns is called.
func (r *reporter) beat() (stop func()) {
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
				r.mu.Lock()
				e := event.Heartbeat{Step: r.step, Elapsed: time.Since(r.began), Waiting: r.mask(r.waiting)}
				r.mu.Unlock()
				r.run.sink(e)
			}
		}
	})
	return func() { close(done); beating.Wait() }
}

func (r *reporter) Waiting(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = text
}

func (r *reporter) Notice(text string) { r.run.sink(event.Notice{Step: r.at(), Text: r.mask(text)}) }

func (r *reporter) Warn(text string) {
	r.run.sink(event.Warning{Step: r.at(), Text: r.mask(text)})
}

// warnOnce is Warn for a problem that every step would meet again.
func (r *reporter) warnOnce(text string) {
	r.mu.Lock()
	again := r.warned[text]
	r.warned[text] = true
	r.mu.Unlock()
	if !again {
		r.Warn(text)
	}
}

func (r *reporter) Connecting(conn *plan.Connection) {
	e := r.run.connector.Describe(conn)
	e.Step = r.at()
	for _, hop := range []*event.Hop{&e.Target, e.Bastion, e.Proxy} {
		if hop != nil {
			hop.Host, hop.User = r.mask(hop.Host), r.mask(hop.User)
		}
	}
	r.run.sink(e)
}

func (r *reporter) Connected() { r.run.sink(event.Connected{Step: r.at()}) }

func (r *reporter) Rebooting() { r.run.sink(event.Rebooting{Step: r.at()}) }

func (r *reporter) Rebooted(elapsed time.Duration) {
	r.run.sink(event.Rebooted{Step: r.at(), Elapsed: elapsed})
}

package reboot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tfprov/runner/internal/transport"
)

// Gate keeps the reboots that a run sends apart from the steps that its other
// instances have under way. The zero value is ready, and safe for concurrent use.
type Gate struct {
	mu    sync.Mutex
	boots map[kernel][]*traffic
}

// kernel is what all logins to one boot agree on, whatever their address and user.
type kernel struct{ machineID, bootID string }

// traffic is what goes on in one boot of one machine.
type traffic struct {
	boot  transport.Boot
	steps int
	// closed is set while an instance waits for its reboot, or for its turn to send it.
	closed bool
	// rebooted is set once an instance has had that turn.
	rebooted bool
	// changed is closed, and replaced, whenever the fields above change.
	changed chan struct{}
}

func (g *Gate) traffic(facts transport.Facts) *traffic {
	g.mu.Lock()
	defer g.mu.Unlock()
	boot := facts.Status.Boot
	key := kernel{facts.MachineID, boot[0]}
	if key == (kernel{}) {
		key.machineID = facts.HostKey
	}
	known := g.boots[key]
	if i := slices.IndexFunc(known, func(t *traffic) bool { return !t.boot.Differs(boot) }); i >= 0 {
		return known[i]
	}
	if g.boots == nil {
		g.boots = map[kernel][]*traffic{}
	}
	t := &traffic{boot: boot, changed: make(chan struct{})}
	g.boots[key] = append(known, t)
	return t
}

// Rebooted reports whether an instance of the run has set out to end the boot of a login.
func (g *Gate) Rebooted(facts transport.Facts) bool {
	t := g.traffic(facts)
	g.mu.Lock()
	defer g.mu.Unlock()
	return t.rebooted
}

// when makes a change as soon as ready holds, and calls waiting if that is not at once.
func (g *Gate) when(ctx context.Context, t *traffic, ready func() bool, change, waiting func()) error {
	for {
		g.mu.Lock()
		changed := t.changed
		if ready() {
			change()
			t.changed = make(chan struct{})
			g.mu.Unlock()
			close(changed)
			return nil
		}
		g.mu.Unlock()
		waiting()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// ErrRebootedByOther is why a step that waited at the gate needs a new login.
var ErrRebootedByOther = errors.New("another instance has rebooted the host")

// Pass is one try's place at the gate. It is for one goroutine.
type Pass struct {
	gate   *Gate
	report Reporter
	// at is the boot where it has a step under way, or has closed the gate.
	at     *traffic
	closer bool
}

// NewPass returns a pass that holds nothing yet.
func (g *Gate) NewPass(report Reporter) *Pass { return &Pass{gate: g, report: report} }

// Enter notes a step as under way on the boot of a login. It first waits out
// another instance's reboot, which that one's reboot_timeout bounds.
func (p *Pass) Enter(ctx context.Context, facts transport.Facts) error {
	t := p.gate.traffic(facts)
	if p.at == t && !p.closer {
		return nil
	}
	p.Leave()
	waited := false
	err := p.gate.when(ctx, t, func() bool { return !t.closed }, func() { t.steps++ }, func() {
		waited = true
		p.report.Waiting("waiting for another instance to reboot the host")
	})
	if err != nil {
		return err
	}
	p.at = t
	if !waited {
		return nil
	}
	p.report.Waiting("")
	if p.gate.Rebooted(facts) {
		p.Leave()
		return ErrRebootedByOther
	}
	return nil
}

// errStepsUnderWay ends a wait for other instances' steps.
var errStepsUnderWay = errors.New("steps are still under way")

// close lets no further step start on the boot of a login, and gives those under
// way until timeout to end. It reports whether it had to wait.
func (p *Pass) close(ctx context.Context, facts transport.Facts, timeout time.Duration) (waited bool, err error) {
	p.Leave()
	t := p.gate.traffic(facts)
	waiting := func() {
		if !waited {
			p.report.Notice("The reboot waits for the steps that other instances have under way on this host.")
		}
		waited = true
		p.report.Waiting("waiting for other instances' steps on this host, before the reboot")
	}
	defer p.report.Waiting("")
	// Another instance's reboot has its own deadline, and may serve this one too.
	if err := p.gate.when(ctx, t, func() bool { return !t.closed }, func() { t.closed = true }, waiting); err != nil {
		return waited, err
	}
	p.at, p.closer = t, true
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errStepsUnderWay)
	defer cancel()
	err = p.gate.when(ctx, t, func() bool { return t.steps == 0 }, func() { t.rebooted = true }, waiting)
	return waited, err
}

// Leave gives up whatever the pass holds.
func (p *Pass) Leave() {
	t := p.at
	if t == nil {
		return
	}
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if p.closer {
		t.closed = false
	} else {
		t.steps--
	}
	close(t.changed)
	t.changed = make(chan struct{})
	p.at, p.closer = nil, false
}

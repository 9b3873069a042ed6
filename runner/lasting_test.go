//go:build unix

package runner_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/memory"
)

// trouble lets a test disturb a network. Either function may be nil.
type trouble struct {
	refuses func(host string) bool
	// moment is called before and after each store, script and upload.
	moment func()
}

type unreliable struct {
	memory.Network
	trouble
}

func (n unreliable) Connect(ctx context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error) {
	if n.refuses != nil && n.refuses(conn.Host) {
		return nil, errors.New("connection refused")
	}
	host, err := n.Network.Connect(ctx, conn, login, greeted)
	if err != nil || n.moment == nil {
		return host, err
	}
	return &watchedHost{host, n.moment}, nil
}

type watchedHost struct {
	transport.Host
	moment func()
}

func (h *watchedHost) Store(ctx context.Context, data []byte) error {
	h.moment()
	defer h.moment()
	return h.Host.Store(ctx, data)
}

func (h *watchedHost) Run(ctx context.Context, s *transport.Script) transport.Outcome {
	h.moment()
	defer h.moment()
	return h.Host.Run(ctx, s)
}

func (h *watchedHost) Upload(ctx context.Context, t *transport.Transfer) error {
	h.moment()
	defer h.moment()
	return h.Host.Upload(ctx, t)
}

// account is a way in to one of a simulation's machines.
type account struct {
	machine    *memory.Machine
	connection string
}

// duty is a step that runs once, or a file and the step that watches it. Each script logs the duty's name.
type duty struct {
	name   string
	isOnce bool
	// fileOn gets the file, and scriptOn runs the script, with one more argument.
	fileOn, scriptOn account
	argument         string

	version int
	// seen is what the file was last seen to hold, and due how often the script must have run because of that.
	seen string
	due  int
	// most is how often a script that runs once had run when it succeeded, or 0.
	most int
}

func (d *duty) runs() int { return strings.Count(d.scriptOn.machine.Words("log"), d.name) }

// trial is a series of runs of some duties, each run with one fault.
type trial struct {
	simulation
	random *rand.Rand
	duties []*duty

	mu        sync.Mutex
	interrupt func()
	killed    bool
	// untilFault counts the moments down.
	untilFault int
}

// TestWhatLastsUnderRandomFaults kills, cuts, resets and interrupts runs at any
// moment, over four accounts on two machines that may be slow to answer.
func TestWhatLastsUnderRandomFaults(t *testing.T) {
	rounds, _ := strconv.Atoi(os.Getenv("TFPROV_TEST_LASTING"))
	for seed := range uint64(cmp.Or(rounds, 30)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, usual, func(_ *testing.T, s simulation) {
				tr := newTrial(s, seed)
				for round := range 10 {
					tr.round(round%5 != 4, seed%2 == 1)
				}
			})
		})
	}
}

func newTrial(s simulation, seed uint64) *trial {
	tr := &trial{simulation: s, random: rand.New(rand.NewPCG(seed, 7))}
	accounts := []account{{s.Machine, via("web", "root")}, {s.Machine, via("web", "ops")}, {s.node, via("node", "root")}, {s.node, via("node", "ops")}}
	for i := range 2 + tr.random.IntN(3) {
		tr.duties = append(tr.duties, &duty{
			name: fmt.Sprint("duty", i), isOnce: tr.random.IntN(2) == 0, fileOn: oneOf(tr, accounts...), scriptOn: oneOf(tr, accounts...),
			argument: oneOf(tr, "", "", "on_failure = continue", "reboot = true"),
		})
	}
	return tr
}

func oneOf[T account | string | runner.Options | time.Duration](tr *trial, choices ...T) T {
	return choices[tr.random.IntN(len(choices))]
}

func (tr *trial) steps() []string {
	var first, later []string
	for _, d := range tr.duties {
		name := fmt.Sprintf("name = %q", d.name)
		if d.isOnce {
			first = append(first, remote("append log "+d.name, once, name, d.scriptOn.connection, d.argument))
			continue
		}
		first = append(first, content(fmt.Sprint(d.version), d.name, name, d.fileOn.connection))
		later = append(later, remote("append log "+d.name, fmt.Sprintf("on_change = [%q]", d.name), d.scriptOn.connection, d.argument))
	}
	return append(first, later...)
}

// round edits the files and makes a run. One without a fault must leave nothing undone.
func (tr *trial) round(faulty, shuffled bool) {
	tr.killed, tr.untilFault = false, 0
	slowHost := ""
	if faulty {
		tr.untilFault, slowHost = 1+tr.random.IntN(40), oneOf(tr, "", "", "web", "node")
		for _, d := range tr.duties {
			d.version += tr.random.IntN(2)
		}
	}
	if shuffled {
		tr.random.Shuffle(len(tr.duties), func(a, b int) { tr.duties[a], tr.duties[b] = tr.duties[b], tr.duties[a] })
	}
	fault, answersAt := oneOf(tr, "kill", "kill", "cut", "reset", "interrupt"), time.Now().Add(oneOf(tr, 10*time.Second, time.Hour))
	j := tr.job(oneOf(tr, runner.Options{}, changed, resume), tr.steps()...)
	j.on = func(e event.Event, interrupt func()) { tr.onEvent(e, interrupt, faulty) }
	j.trouble = trouble{moment: func() { tr.onMoment(fault) }, refuses: func(host string) bool {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		return tr.killed || host == slowHost && time.Now().Before(answersAt)
	}}
	r := j.run(tr.t)
	time.Sleep(time.Hour)
	for _, d := range tr.duties {
		// -changed skips an instance whose only failure was passed over.
		mayStayUndone := d.isOnce && d.argument == "on_failure = continue"
		switch {
		case d.most > 0 && d.runs() > d.most:
			tr.t.Fatalf("%s has run again after its success\n%s", d.name, r)
		case !faulty && !mayStayUndone && d.runs() < max(d.due, 1):
			tr.t.Fatalf("%s has not run when it was due\n%s", d.name, r)
		}
	}
}

func (tr *trial) onEvent(e event.Event, interrupt func(), faulty bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.interrupt = interrupt
	finished, isEnd := e.(event.StepFinished)
	// A fault may come too soon after a success for its mark to be stored.
	if !isEnd || finished.Failure != nil || faulty && tr.untilFault <= 0 {
		return
	}
	for _, d := range tr.duties {
		if d.isOnce && d.name == finished.Step.Name && d.most == 0 {
			d.most = d.runs()
		}
	}
}

func (tr *trial) onMoment(fault string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, d := range tr.duties {
		if now := d.fileOn.machine.Words(d.name); now != d.seen {
			d.seen, d.due = now, d.runs()+1
		}
	}
	tr.untilFault--
	if tr.untilFault != 0 {
		return
	}
	tr.killed = fault == "kill"
	for _, machine := range []*memory.Machine{tr.Machine, tr.node} {
		switch fault {
		case "kill", "cut":
			machine.Cut()
		case "reset":
			machine.Reset()
		}
	}
	if fault == "kill" || fault == "interrupt" {
		tr.interrupt()
	}
}

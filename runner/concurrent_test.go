//go:build unix

package runner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

var concurrently = hclspec.Options{Schedule: plan.ScheduleConcurrent}

// node is a target of a random graph.
type node struct {
	name          string
	count, serial int
	// failing is the index of the instance that fails, or -1.
	failing   int
	tolerant  bool
	excluded  bool
	arguments []string
	// waits are the nodes that must have ended first, and takes those of them whose captured value it prints.
	waits, takes []*node
}

// randomGraph returns nodes that wait only for earlier ones.
func randomGraph(random *rand.Rand, destroy bool) (nodes []*node) {
	dependsOn := map[*node][]string{}
	for i := range 2 + random.IntN(7) {
		n := &node{name: fmt.Sprint("t", i), count: 1 + random.IntN(4), serial: random.IntN(3), failing: -1, excluded: random.IntN(6) == 0}
		if random.IntN(4) == 0 {
			n.failing, n.tolerant = random.IntN(n.count), random.IntN(3) == 0
		}
		for _, earlier := range nodes {
			if random.IntN(3) != 0 {
				continue
			}
			n.waits = append(n.waits, earlier)
			takes := !earlier.excluded && !earlier.tolerant && random.IntN(2) == 0
			switch {
			case takes:
				n.takes = append(n.takes, earlier)
			case destroy:
				dependsOn[earlier] = append(dependsOn[earlier], "target."+n.name)
			default:
				dependsOn[n] = append(dependsOn[n], "target."+earlier.name)
			}
		}
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.arguments = []string{fmt.Sprint("count = ", n.count), "depends_on = [" + strings.Join(dependsOn[n], ", ") + "]"}
	}
	return nodes
}

func (n *node) block(random *rand.Rand, destroy bool) string {
	arguments, when := n.arguments, ""
	if n.serial > 0 {
		arguments = append(arguments, fmt.Sprint("serial = ", n.serial))
	}
	if n.tolerant {
		arguments = append(arguments, "max_fail_percentage = 100")
	}
	if destroy {
		when = "when = destroy"
	}
	taken := ""
	for _, other := range n.takes {
		taken += fmt.Sprintf(" ${target.%s[0].captured.name}", other.name)
	}
	work := fmt.Sprintf(`inline = ["sleep ${%d + count.index}", "echo took%s", "exit ${count.index == %d ? 1 : 0}"]`, 1+random.IntN(9), taken, n.failing)
	return target(n.name, append(arguments, block("remote-exec", work, when), remote("echo "+n.name, `capture = "name"`, when))...)
}

// upstream returns the selected nodes that one waits for, at any distance.
func (n *node) upstream() (all []*node) {
	for _, other := range n.waits {
		all = append(all, other.upstream()...)
		if !other.excluded {
			all = append(all, other)
		}
	}
	return all
}

func (n *node) stopsOthers() bool { return n.failing >= 0 && !n.tolerant }

func (n *node) address(i int) string { return fmt.Sprintf("%s[%d]", n.name, i) }

func (n *node) batch(i int) int {
	if n.serial == 0 {
		return 0
	}
	return i / n.serial
}

func (n *node) result(i int) event.Result {
	switch {
	case slices.ContainsFunc(n.upstream(), (*node).stopsOthers), n.stopsOthers() && n.batch(i) > n.batch(n.failing):
		return event.Skipped
	case i == n.failing:
		return event.Failed
	}
	return event.Provisioned
}

// awaited returns the addresses of the instances that must end before instance i starts.
func (n *node) awaited(i int) (addresses []string) {
	for _, other := range n.upstream() {
		for j := range other.count {
			addresses = append(addresses, other.address(j))
		}
	}
	for j := range i {
		if n.batch(j) < n.batch(i) {
			addresses = append(addresses, n.address(j))
		}
	}
	return addresses
}

// timeline is when each instance ran, by the simulated clock.
type timeline struct {
	mu            sync.Mutex
	began, ended  map[string]time.Time
	results       map[string]event.Result
	lines         map[string][]string
	running, most int
}

func newTimeline() *timeline {
	return &timeline{began: map[string]time.Time{}, ended: map[string]time.Time{}, results: map[string]event.Result{}, lines: map[string][]string{}}
}

func (l *timeline) note(e event.Event, _ func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := e.(type) {
	case event.InstanceStarted:
		l.began[e.Address] = time.Now()
		l.running++
		l.most = max(l.most, l.running)
	case event.Output:
		l.lines[e.Step.Address] = append(l.lines[e.Step.Address], e.Line)
	case event.InstanceFinished:
		l.results[e.Address] = e.Result
		if e.Result != event.Skipped {
			l.ended[e.Address] = time.Now()
			l.running--
		}
	}
}

// runningAt counts the instances that were at work just after a moment.
func (l *timeline) runningAt(moment time.Time) (count int) {
	for address, began := range l.began {
		if !began.After(moment) && l.ended[address].After(moment) {
			count++
		}
	}
	return count
}

// check holds instance i of a node against what it had to wait for.
func (l *timeline) check(t *testing.T, n *node, i int, start time.Time, slots int) {
	address := n.address(i)
	if l.results[address] != n.result(i) {
		t.Errorf("%s is %q, want %q", address, l.results[address], n.result(i))
	}
	if l.results[address] == event.Skipped {
		return
	}
	ready := start
	for _, other := range n.awaited(i) {
		if l.ended[other].After(ready) {
			ready = l.ended[other]
		}
	}
	if l.began[address].Before(ready) {
		t.Errorf("%s started %s before what it waits for had ended", address, ready.Sub(l.began[address]))
	}
	for moment := ready; moment.Before(l.began[address]); moment = moment.Add(time.Second) {
		if l.runningAt(moment) < slots {
			t.Errorf("%s was ready, and left a slot idle at %s", address, moment.Sub(start))
		}
	}
	want := "took"
	for _, other := range n.takes {
		want += " " + other.name
	}
	if !slices.Equal(l.lines[address], []string{want}) {
		t.Errorf("%s printed %q, want %q", address, l.lines[address], want)
	}
}

func TestRandomGraphsRunConcurrently(t *testing.T) {
	t.Parallel()
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			random, destroy := rand.New(rand.NewPCG(seed, 14)), seed%3 == 0
			nodes, l := randomGraph(random, destroy), newTimeline()
			j := job{config: via("web", "root"), load: concurrently, on: l.note, network: memory.Network{"web": memory.New(t, usual)}}
			j.load.Destroy, j.options.Parallelism = destroy, []int{1, 2, 3, 5, 40}[random.IntN(5)]
			for _, i := range random.Perm(len(nodes)) {
				j.config += nodes[i].block(random, destroy)
				if nodes[i].excluded {
					j.load.Excludes = append(j.load.Excludes, nodes[i].name)
				}
			}
			start := time.Now()
			j.run(t)

			if l.most > j.options.Parallelism {
				t.Errorf("%d instances ran at once", l.most)
			}
			for _, n := range nodes {
				for i := range n.count {
					if !n.excluded {
						l.check(t, n, i, start, j.options.Parallelism)
					} else if l.results[n.address(i)] != "" {
						t.Errorf("%s was excluded, and is %s", n.address(i), l.results[n.address(i)])
					}
				}
			}
			if t.Failed() {
				t.Fatalf("seed %d, with %+v and -parallelism=%d:\n%s", seed, j.load, j.options.Parallelism, j.config)
			}
		})
	}
}

// Each target logs the boot on which its steps run, before and after its own reboot.
func TestTargetsOnOneHostNeverStayOnTheOldBoot(t *testing.T) {
	t.Parallel()
	reboots := []string{
		remote("boots", "reboot = true"),
		remote("boots") + block("reboot"),
		remote("boots; need-reboot", `reboot = "if_required"`),
	}
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random, l := rand.New(rand.NewPCG(seed, 2)), newTimeline()
			pause := func() string { return remote(fmt.Sprint("sleep ", random.IntN(4)*random.IntN(20))) }
			j := job{config: via("web", "root"), load: concurrently, on: l.note, network: memory.Network{"web": memory.New(t, usual)}}
			for _, name := range []string{"a", "b", "c"} {
				j.config += target(name, pause(), reboots[random.IntN(len(reboots))], remote("boots"), pause())
			}
			r := j.run(t)
			r.wantCounts(3, 0, 0)
			for address, boots := range l.lines {
				if len(boots) != 2 || boots[1] <= boots[0] {
					t.Fatalf("seed %d: %s ran on the boots %q\n%s\n%s", seed, address, boots, j.config, r)
				}
			}
		})
	}
}

func TestInterruptSkipsWhatHasNotStarted(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{Parallelism: 2},
			target("a", remote("sleep 5; echo now; sleep 60")), target("b", remote("sleep 60")),
			target("c", remote("true")), target("d", "depends_on = [target.a]", remote("true")))
		j.load, j.on = concurrently, onLine("now", func(interrupt func()) { interrupt() })
		r := j.run(t)
		r.wantCounts(0, 2, 2)
		for _, e := range r.events {
			if finished, ok := e.(event.InstanceFinished); ok && finished.Result == event.Skipped && finished.Reason != "interrupted" {
				t.Errorf("%s was skipped because %s", finished.Address, finished.Reason)
			}
		}
	})
}

func TestAvoidableTime(t *testing.T) {
	step := remote("sleep 10")
	chain := target("a", step) + target("b", "depends_on = [target.a]", step)
	for name, c := range map[string]struct {
		config      string
		parallelism int
		want        time.Duration
	}{
		"a chain":              {config: chain},
		"a chain and two more": {config: chain + target("c", step) + target("d", step), want: 20 * time.Second},
		"no free slot":         {config: target("a", "count = 2", step) + target("b", "count = 2", step), parallelism: 2},
		"an order by choice":   {config: "tfprov { concurrent = false }\n" + target("a", step) + target("b", step)},
		"already concurrent":   {config: "tfprov { concurrent = true }\n" + target("a", step) + target("b", step)},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				if got := s.job(runner.Options{Parallelism: c.parallelism}, c.config).run(t).summary.Avoidable; got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
			})
		})
	}
}

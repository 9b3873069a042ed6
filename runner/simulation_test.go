//go:build unix

package runner_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

// simulation is two machines in memory, on a clock that jumps whenever all wait.
// Steps go to the first, unless they say otherwise. A local-exec would stop that clock.
type simulation struct {
	*memory.Machine
	node *memory.Machine
	t    *testing.T
}

// usual is how a small server reboots.
var usual = memory.Options{Shutdown: 5 * time.Second, Down: 40 * time.Second}

func simulate(t *testing.T, options memory.Options, test func(*testing.T, simulation)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(t, simulation{Machine: memory.New(t, options), node: memory.New(t, options), t: t})
	})
}

func via(host, user string, arguments ...string) string {
	return fmt.Sprintf("connection {\nhost = %q\nuser = %q\n%s\n}\n", host, user, strings.Join(arguments, "\n"))
}

var onNode = via("node", "root")

func (s simulation) job(options runner.Options, blocks ...string) job {
	return job{options: options, config: via("web", "root") + strings.Join(blocks, ""), network: memory.Network{"web": s.Machine, "node": s.node}}
}

func (s simulation) run(blocks ...string) *result {
	s.t.Helper()
	return s.job(runner.Options{}, blocks...).run(s.t)
}

func (s simulation) write(name, text string) { writeFile(s.t, s.Path(name), text) }

func (s simulation) wantWords(name, want string) {
	s.t.Helper()
	if got := s.Words(name); got != want {
		s.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (s simulation) wantBoots(want int) {
	s.t.Helper()
	if s.Boots() != want {
		s.t.Errorf("%d boots, want %d", s.Boots(), want)
	}
}

// cutAt returns a [job.on] that cuts the links when a line is printed.
func (s simulation) cutAt(line string) func(event.Event, func()) {
	return onLine(line, func(func()) { s.Cut() })
}

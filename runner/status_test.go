//go:build unix

package runner_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
)

func statusOf(t *testing.T, network transport.Connector, j job) []runner.InstanceStatus {
	t.Helper()
	all, err := runner.StatusOver(t.Context(), network, j.plan(t), j.options, func(event.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestStatusFollowsAnInstance(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		want := func(j job, state runner.State, reason string, lastRun time.Time) {
			t.Helper()
			got := statusOf(t, j.network, j)[0]
			if diff := cmp.Diff(runner.InstanceStatus{Address: got.Address, Host: got.Host, State: state, Reason: reason, LastRun: lastRun}, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		}
		j := s.job(runner.Options{}, remote("echo at work; sleep 5"), remote("exists gate"))
		want(j, runner.New, "", time.Time{})

		watched := j
		watched.on = onLine("at work", func(func()) { want(j, runner.Running, "", time.Time{}) })
		watched.run(t).wantFailure("exit status 1")
		want(j, runner.Unfinished, "the last run stopped at step 2", time.Now())

		s.write("gate", "")
		j.run(t).wantOK("at work")
		ended := time.Now()
		time.Sleep(time.Hour)
		want(j, runner.UpToDate, "", ended)
		want(s.job(runner.Options{}, remote("echo at work; sleep 5"), remote("true")), runner.Changed, "step 2 changed", ended)

		if err := s.Replace(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		want(j, runner.New, "", time.Time{})
	})
}

func TestStatusFollowsCapturedValues(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		fleet := func(token string) job {
			return s.job(changed, target("server", remote("echo "+token, `capture = "t"`)), target("other", remote("true")),
				target("worker", remote("true"), block("remote-exec", `inline = ["echo ${target.server.captured.t}"]`)))
		}
		fleet("one").run(t).wantOK("one")
		for token, want := range map[string]string{
			"one": "up to date ; up to date ; up to date ; ",
			"two": "changed step 1 changed; up to date ; changed step 2 uses a captured value that may change; ",
		} {
			got := ""
			for _, each := range statusOf(t, fleet(token).network, fleet(token)) {
				got += fmt.Sprintf("%s %s; ", each.State, each.Reason)
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestStatusNamesTheHostThatIsDown(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, remote("true"), remote("true", onNode))
		j.run(t).wantOK()
		network := unreliable{j.network, trouble{refuses: func(host string) bool { return host == "node" }}}
		if got := statusOf(t, network, j)[0]; got.State != runner.Unreachable || !strings.HasPrefix(got.Reason, "a step's host, node") {
			t.Errorf("got %+v", got)
		}
	})
}

func TestStatusSeesALocalRun(t *testing.T) {
	t.Parallel()
	gate := t.TempDir() + "/gate"
	j := job{config: local(fmt.Sprintf("echo at work; until [ -e %s ]; do sleep 0.02; done", gate))}
	want := func(state runner.State) {
		t.Helper()
		if got := statusOf(t, j.network, j)[0]; got.State != state || got.Host != "" {
			t.Errorf("got %+v, want %s", got, state)
		}
	}
	j.options.RecordDir = t.TempDir()
	want(runner.New)
	watched := j
	watched.on = onLine("at work", func(func()) {
		want(runner.Running)
		writeFile(t, gate, "")
	})
	watched.run(t).wantOK("at work")
	want(runner.UpToDate)
}

// broken is a network on which some names fail, each in its own way.
type broken struct {
	transport.Connector
	passwords atomic.Int32
}

func (b *broken) Connect(ctx context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error) {
	switch {
	case conn.Bastion.Host == "silent":
		<-ctx.Done()
		return nil, &transport.BastionError{Address: "silent:22", Err: context.Cause(ctx)}
	case conn.Host == "silent":
		<-ctx.Done()
		return nil, context.Cause(ctx)
	case conn.Host == "closed":
		return nil, errors.New("connection refused")
	case conn.User == "guesser":
		b.passwords.Add(1)
		greeted()
		return nil, &transport.AuthError{Err: errors.New("wrong password"), Password: true}
	case conn.User == "slow":
		greeted()
		time.Sleep(25 * time.Second)
	}
	return b.Connector.Connect(ctx, conn, login, greeted)
}

func TestAHostThatIsDownCostsTenSecondsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		connection, reason string
		took               time.Duration
	}{
		"silent":   {via("silent", "root"), "gave up after 10s: no answer", 10 * time.Second},
		"closed":   {via("closed", "root"), "gave up after 10s: connection refused", 10 * time.Second},
		"bastion":  {strings.Replace(via("x", "root", `bastion_host = "silent"`), `"x"`, `"host-${count.index}"`, 1), "bastion silent:22: no answer", 10 * time.Second},
		"password": {via("web", "guesser"), "wrong password", 0},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				down := func(name string) string { return target(name, "count = 3", c.connection, remote("true")) }
				j := s.job(changed, down("a"), target("up", remote("true")), down("b"))
				j.options.Parallelism = 1
				network, began := &broken{Connector: j.network}, time.Now()
				for _, got := range statusOf(t, network, j) {
					isRight := got.State == runner.Unreachable && strings.Contains(got.Reason, c.reason)
					if got.Address == "up" {
						isRight = got.State == runner.New
					}
					if !isRight {
						t.Errorf("got %+v", got)
					}
				}
				verdicts, err := runner.PreviewOver(t.Context(), network, j.plan(t), j.options, func(event.Event) {})
				if len(verdicts) != 1 || err == nil || !strings.Contains(err.Error(), c.reason) {
					t.Errorf("the preview has %d verdicts, and the error %v", len(verdicts), err)
				}
				if took := time.Since(began); took != 2*c.took || network.passwords.Load() > 2 {
					t.Errorf("a status and a preview took %s and %d passwords, want %s each and one at most", took, network.passwords.Load(), c.took)
				}
			})
		})
	}
}

func TestASlowLoginIsNotGivenUp(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, target("a", via("web", "slow"), remote("true")))
		if got := statusOf(t, &broken{Connector: j.network}, j)[0]; got.State != runner.New {
			t.Errorf("got %+v", got)
		}
	})
}

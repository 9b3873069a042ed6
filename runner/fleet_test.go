//go:build unix

package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tfprov/fixtures/sshhost"
	"tfprov/runner"
	"tfprov/runner/event"
)

func target(name string, body ...string) string {
	return fmt.Sprintf("target %q {\n%s\n}\n", name, strings.Join(body, "\n"))
}

func (r *result) wantCounts(provisioned, failed, skipped int) {
	r.t.Helper()
	if s := r.summary; s.Provisioned != provisioned || s.Failed != failed || s.Skipped != skipped || (r.err != nil) != (failed > 0) {
		r.t.Errorf("got %+v, want %d provisioned, %d failed and %d skipped\n%s", s, provisioned, failed, skipped, r)
	}
}

func TestFailuresInAFleet(t *testing.T) {
	t.Parallel()
	fleet := func(arguments ...string) *result {
		step := block("local-exec", `command = "test ${count.index} != 1 && test ${count.index} != 5"`)
		return job{config: target("a", append(arguments, "count = 10", step)...) + target("b", local("true"))}.run(t)
	}
	fleet().wantCounts(8, 2, 1)
	fleet("serial = 2").wantCounts(1, 1, 9)
	fleet(`serial = "20%"`, "max_fail_percentage = 10").wantCounts(4, 2, 5)
	fleet("serial = 2", "max_fail_percentage = 20").wantCounts(9, 2, 0)
}

func TestParallelism(t *testing.T) {
	t.Parallel()
	// No instance can finish until three have started.
	step := local(fmt.Sprintf(`cd %s; touch $$; until [ $(ls | wc -l) -ge 3 ]; do sleep 0.02; done`, t.TempDir()))
	var running atomic.Int32
	job{options: runner.Options{Parallelism: 3}, config: target("a", "count = 9", step), on: func(e event.Event, _ func()) {
		switch e.(type) {
		case event.InstanceStarted:
			if running.Add(1) > 3 {
				t.Error("more than three instances run at once")
			}
		case event.InstanceFinished:
			running.Add(-1)
		}
	}}.run(t).wantCounts(9, 0, 0)
}

func TestCapturesAcrossTargets(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	exec(t, host, "echo first >token")
	config := func(server, worker string) string {
		return connection(host, host) +
			target("server", remote("echo x >>reads; cat token", `capture = "token"`, server)) +
			target("worker", "count = 3", block("remote-exec", `inline = ["echo `+worker+` ${target.server.captured.token}"]`))
	}
	thrice := func(line string) []string { return slices.Repeat([]string{line}, 3) }
	job{config: config("", "join"), options: changed}.wantVerdict(t, runner.Verdict{Reason: "it is not provisioned yet"})
	job{config: config("", "join")}.run(t).wantOK(thrice("join first")...)
	job{config: config("", "join"), options: changed}.run(t).wantUnchanged()
	job{config: config("", "rejoin"), options: changed}.wantNoVerdict(t, "capture_rerun")
	job{config: config("capture_rerun = true", "rejoin"), options: changed}.wantVerdict(t, runner.Verdict{Reason: "step 1 changed"})
	job{config: config("", "rejoin"), options: changed}.run(t).wantFailure("captured value skipped", "capture_rerun")
	job{config: config("capture_rerun = true", "rejoin"), options: changed}.run(t).wantOK(thrice("rejoin first")...)
	wantExec(t, host, "cat reads", "x\nx")

	// A server that is provisioned anew, with a new token, takes its workers along.
	exec(t, host, "echo second >token; rm .tfprov/server-*")
	j := job{config: config("capture_rerun = true", "rejoin"), options: changed}
	j.run(t).wantOK(thrice("rejoin second")...)
	j.options, j.load.Targets = runner.Options{}, []string{"worker[1]"}
	j.run(t).wantOK("rejoin second")
}

func TestCapturesWithinAnInstance(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	config := func(argument string) string {
		return connection(host, host) + remote("echo ' v '; echo aside >&2", `capture = "v"`, argument) + remote("echo middle") +
			block("remote-exec", `inline = ["echo [${captured.v}]", "test -e ok"]`)
	}
	job{config: config("")}.run(t).wantFailure("exit status 1").wantLines("aside", "middle", "[v]")
	exec(t, host, "touch ok")
	job{config: config(""), options: resume}.wantNoVerdict(t, "capture_rerun")
	job{config: config("capture_rerun = true"), options: resume}.wantVerdict(t, runner.Verdict{Done: []int{1}, Reason: "the last run stopped at step 3"})
	job{config: config(""), options: resume}.run(t).wantFailure("captured value skipped", "capture_rerun").wantLines()
	job{config: config("capture_rerun = true"), options: resume}.run(t).wantOK("aside", "[v]")

	provision(t, host, remote("exit 1", `capture = "v"`, "on_failure = continue"), block("local-exec", `command = "echo ${captured.v}"`)).
		wantFailure("captured value missing")
	address := strings.Replace(connection(host, host), fmt.Sprintf("%q", host.IP()), "captured.ip", 1)
	job{config: local("echo "+host.IP(), `capture = "ip"`) + remote("echo there", address), options: changed}.run(t).wantOK("there")
}

//go:build unix

package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/sshhost"
	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

// TestMain moves to an empty folder, where instances without a host keep their records.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "runner")
	if err == nil {
		err = os.Chdir(dir)
	}
	if err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(dir)
		os.Exit(code)
	}))
}

// endpoint is a host, or a relay in front of one.
type endpoint interface {
	IP() string
	Port() int
}

// connection returns a block that logs in to host through via.
func connection(host machine.Host, via endpoint, extra ...string) string {
	return fmt.Sprintf("connection {\nhost = %q\nport = %d\nuser = %q\nprivate_key = %q\nagent = false\n%s\n}\n",
		via.IP(), via.Port(), host.User(), host.PrivateKey(), strings.Join(extra, "\n"))
}

// hclString quotes text so that HCL reads it as it is.
func hclString(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < ' ' || r == '"' || r == '\\' || r == 0x7f {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return `"` + strings.NewReplacer("${", "$${", "%{", "%%{").Replace(b.String()) + `"`
}

func block(kind string, arguments ...string) string {
	return fmt.Sprintf("provisioner %q {\n%s\n}\n", kind, strings.Join(arguments, "\n"))
}

func remote(script string, arguments ...string) string {
	return block("remote-exec", append(arguments, "inline = ["+hclString(script)+"]")...)
}

func local(command string, arguments ...string) string {
	return block("local-exec", append(arguments, "command = "+hclString(command))...)
}

func upload(source, destination string, arguments ...string) string {
	return block("file", append(arguments, "source = "+hclString(source), "destination = "+hclString(destination))...)
}

func content(text, destination string, arguments ...string) string {
	return block("file", append(arguments, "content = "+hclString(text), "destination = "+hclString(destination))...)
}

// job is a run that a test is about to make.
type job struct {
	config  string
	options runner.Options
	load    hclspec.Options
	// on sees each event as it happens, and may interrupt the run.
	on func(e event.Event, interrupt func())
	// network, if set, takes the place of real machines.
	network memory.Network
	// trouble is what that network does wrong.
	trouble trouble
}

// result is all that a run reported.
type result struct {
	t        *testing.T
	err      error
	lines    []string
	notes    []string
	failures []*event.Failure
	events   []event.Event
	summary  event.RunFinished
}

func provision(t *testing.T, host machine.Host, steps ...string) *result {
	t.Helper()
	return job{config: connection(host, host) + strings.Join(steps, "")}.run(t)
}

func (j job) loader(t *testing.T) *hclspec.Loader {
	t.Helper()
	// The name keeps the records of parallel tests apart.
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, t.Name())
	path := filepath.Join(t.TempDir(), name+".prov.hcl")
	writeFile(t, path, j.config)
	j.load.Paths = []string{path}
	return hclspec.NewLoader(j.load)
}

func (j job) plan(t *testing.T) *plan.Plan {
	t.Helper()
	p, diags := j.loader(t).Plan(t.Context())
	if diags.HasErrors() {
		t.Fatal(diags.Errs())
	}
	return p
}

func (j job) run(t *testing.T) *result {
	t.Helper()
	p := j.plan(t)
	run, limit := runner.Run, 3*time.Minute
	if j.network != nil {
		limit = 24 * time.Hour
		run = func(ctx context.Context, p *plan.Plan, opts runner.Options, sink event.Sink) error {
			return runner.RunOver(ctx, unreliable{j.network, j.trouble}, p, opts, sink)
		}
	}
	bounded, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	ctx, interrupt := context.WithCancel(bounded)
	defer interrupt()
	r := &result{t: t}
	var mu sync.Mutex
	r.err = run(ctx, p, j.options, func(e event.Event) {
		mu.Lock()
		r.add(e)
		mu.Unlock()
		if j.on != nil {
			j.on(e, interrupt)
		}
	})
	if bounded.Err() != nil {
		t.Fatalf("the run hung\n%s", r)
	}
	return r
}

func (r *result) add(e event.Event) {
	r.events = append(r.events, e)
	switch e := e.(type) {
	case event.Output:
		r.lines = append(r.lines, e.Line)
	case event.Notice:
		r.notes = append(r.notes, e.Text)
	case event.Warning:
		r.notes = append(r.notes, "warning: "+e.Text)
	case event.Heartbeat:
		r.notes = append(r.notes, "heartbeat: "+e.Waiting)
	case event.InstanceFinished:
		if e.Failure != nil {
			r.failures = append(r.failures, e.Failure)
		}
	case event.RunFinished:
		r.summary = e
	}
}

func (r *result) String() string {
	return fmt.Sprintf("error: %v\noutput: %.2000q\nnotes: %q", r.err, strings.Join(r.lines, "\n"), slices.Compact(slices.Clone(r.notes)))
}

// wantOK checks for success with exactly these lines of output.
func (r *result) wantOK(lines ...string) *result {
	r.t.Helper()
	if r.err != nil {
		r.t.Fatalf("the run failed\n%s", r)
	}
	return r.wantLines(lines...)
}

func (r *result) wantLines(lines ...string) *result {
	r.t.Helper()
	if !slices.Equal(lines, r.lines) {
		r.t.Errorf("output (-want +got):\n%s%s", cmp.Diff(lines, r.lines), r)
	}
	return r
}

// wantFailure checks the first failure's cause, and that its detail has each phrase.
func (r *result) wantFailure(cause string, phrases ...string) *result {
	r.t.Helper()
	if r.err == nil || len(r.failures) == 0 || r.failures[0].Cause != cause {
		r.t.Fatalf("want a failure with the cause %q, got %+v\n%s", cause, r.failures, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.failures[0].Detail, phrase) {
			r.t.Errorf("the error lacks %q\n%s", phrase, r)
		}
	}
	return r
}

func (r *result) hasNote(phrase string) bool {
	return slices.ContainsFunc(r.notes, func(note string) bool { return strings.Contains(note, phrase) })
}

func (r *result) wantNote(phrase string) *result {
	r.t.Helper()
	if !r.hasNote(phrase) {
		r.t.Errorf("no notice or warning says %q\n%s", phrase, r)
	}
	return r
}

func (r *result) wantNoWarning() {
	r.t.Helper()
	if r.hasNote("warning: ") {
		r.t.Errorf("unexpected warning\n%s", r)
	}
}

// onLine returns a [job.on] that acts when a line is printed.
func onLine(line string, act func(interrupt func())) func(event.Event, func()) {
	return func(e event.Event, interrupt func()) {
		if output, ok := e.(event.Output); ok && output.Line == line {
			act(interrupt)
		}
	}
}

// eachHost runs a test on the embedded host and on OpenSSH.
func eachHost(t *testing.T, user string, test func(t *testing.T, host machine.Host)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, sshhost.New(t, sshhost.Options{User: user}))
	})
	t.Run("openssh", func(t *testing.T) {
		t.Parallel()
		test(t, realhost.New(t, realhost.Options{User: user}))
	})
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// exec runs a script on the host, outside SSH, and returns its trimmed output.
func exec(t *testing.T, host machine.Host, script string) string {
	t.Helper()
	out, err := host.Exec(script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(out)
}

func wantExec(t *testing.T, host machine.Host, script, want string) {
	t.Helper()
	if got := exec(t, host, script); got != want {
		t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// wantClean checks that nothing of tfprov's but its records is on the host.
func wantClean(t *testing.T, host machine.Host) {
	t.Helper()
	wantExec(t, host, "find "+machine.Quote(host.TempDir())+" . -name '.tfprov[-_]*' -o -name '*.by-*' -o -name '*.next'", "")
}

const printBoot = "cat /proc/sys/kernel/random/boot_id"

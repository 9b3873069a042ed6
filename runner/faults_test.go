//go:build unix

package runner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tfprov/fixtures/machine"
	"tfprov/fixtures/realhost"
	"tfprov/fixtures/relay"
	"tfprov/fixtures/sshhost"
	"tfprov/runner/event"
)

const impatient = `keepalive_timeout = "2s"`

// TestRandomFaults cuts or freezes the link at seeded bytes of a run, in as
// many rounds as TFPROV_TEST_FAULTS says. TestMain checks for goroutines.
func TestRandomFaults(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	big := strings.Repeat("0123456789abcdef", 2000)
	writeFile(t, dir+"/big", big)
	writeFile(t, dir+"/tree/a", big[:9000])
	writeFile(t, dir+"/tree/sub/b", "small")
	steps := remote("echo 1 >>ran") + upload(dir+"/big", "big") + remote("echo 2 >>ran; seq 300", "resumable = true") +
		remote("echo 3 >>ran", "reboot = true", `reboot_timeout = "20s"`) + upload(dir+"/tree", "tree") + remote("echo 4 >>ran", "pty = false")
	var succeeded, total atomic.Int32
	t.Cleanup(func() {
		t.Logf("%d of %d rounds succeeded; the others failed with an unknown outcome", succeeded.Load(), total.Load())
	})

	for round := range rounds(t, "TFPROV_TEST_FAULTS", 36) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(3, uint64(round)))
			var host machine.Host
			switch round % 4 {
			case 0:
				host = realhost.New(t, realhost.Options{User: "ops"})
			case 1:
				host = realhost.New(t, realhost.Options{Dropbear: true, BusyBox: true})
			default:
				host = sshhost.New(t, sshhost.Options{})
			}
			if err := host.WriteFile("big", "old"); err != nil {
				t.Fatal(err)
			}
			link := relay.New(t, host.Addr(), relay.Options{})
			// Replies are few bytes, but that is where outcomes are lost.
			for range 1 + random.IntN(2) {
				fault := []relay.Fault{relay.Cut, relay.Freeze}[random.IntN(2)]
				if random.IntN(2) == 0 {
					link.InjectAfter(random.Int64N(100_000), relay.Up, fault)
				} else {
					link.InjectAfter(random.Int64N(12_000), relay.Down, fault)
				}
			}
			r := job{config: connection(host, link, impatient) + steps}.run(t)
			// What a frozen link still holds arrives now, and must do no harm.
			link.Thaw()
			eventually(t, "the links close", func() bool { return link.Open() == 0 })
			total.Add(1)
			checkAftermath(t, host, r, big)
			if r.err == nil {
				succeeded.Add(1)
			}
		})
	}
}

func checkAftermath(t *testing.T, host machine.Host, r *result, big string) {
	t.Helper()
	const all = "1\n2\n3\n4\n"
	ran, _ := host.ReadFile("ran")
	if !strings.HasPrefix(all, ran) || host.RebootRequests() > 1 {
		t.Errorf("the scripts ran as %q, with %d reboots\n%s", ran, host.RebootRequests(), r)
	}
	for name, want := range map[string]string{"big": big, "tree/a": big[:9000], "tree/sub/b": "small"} {
		got, err := host.ReadFile(name)
		if untouched := err != nil || got == "old"; got != want && (r.err == nil || !untouched) {
			t.Errorf("%s has %d of %d bytes\n%s", name, len(got), len(want), r)
		}
	}
	if r.err != nil {
		// Only a script that lost its link may fail the run.
		if f := r.failures[0]; f.Step.Kind != "remote-exec" || f.Step.Number == 3 || f.Cause != "connection lost" && f.Cause != "host did not reboot" {
			t.Errorf("step %d failed\n%s", f.Step.Number, r)
		}
		return
	}
	if ran != all || host.Boots() != 2 {
		t.Errorf("success after the scripts %q and %d boots\n%s", ran, host.Boots(), r)
	}
	r.wantLines(counted(300)...)
	wantExec(t, host, "ls tree; grep -c '\"finished\":true' .tfprov/*.json", "a\nsub\n1")
}

func counted(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprint(i + 1)
	}
	return lines
}

func TestResumableOutlivesManyFaults(t *testing.T) {
	eachHost(t, "ops", func(t *testing.T, host machine.Host) {
		link := relay.New(t, host.Addr(), relay.Options{})
		// The script waits at each hundred for the fault to have been made.
		const script = `echo run >>runs; for i in $(seq 600); do echo $i; [ $((i % 100)) != 0 ] || until [ -e go$i ]; do sleep 0.05; done; done; exit 7`
		faults := map[string]relay.Fault{"100": relay.Cut, "200": relay.Freeze, "300": relay.Cut, "400": relay.CutAll, "500": relay.Freeze, "600": relay.FreezeAll}
		job{config: connection(host, link, impatient) + remote(script, "resumable = true"), on: func(e event.Event, _ func()) {
			output, _ := e.(event.Output)
			if fault, ok := faults[output.Line]; ok {
				link.Inject(fault)
				_ = host.WriteFile("go"+output.Line, "")
				if fault == relay.CutAll || fault == relay.FreezeAll {
					time.AfterFunc(3*time.Second, link.Thaw)
				}
			}
		}}.run(t).wantFailure("exit status 7").wantLines(counted(600)...)
		wantExec(t, host, "cat runs", "run")
		wantClean(t, host)
	})
}

func TestLinkLostBetweenSteps(t *testing.T) {
	eachHost(t, "root", func(t *testing.T, host machine.Host) {
		for _, fault := range []relay.Fault{relay.Cut, relay.Freeze} {
			link := relay.New(t, host.Addr(), relay.Options{})
			steps := remote("echo a >ran") + remote("echo b >>ran") + content("c\n", "file") + remote("cat ran file")
			job{config: connection(host, link, impatient) + steps, on: func(e event.Event, _ func()) {
				if _, ok := e.(event.StepFinished); ok {
					link.Inject(fault)
				}
			}}.run(t).wantOK("a", "b", "c").wantNoWarning()
			link.Thaw()
			eventually(t, "the links close", func() bool { return link.Open() == 0 })
			wantExec(t, host, "cat ran", "a\nb")
			wantClean(t, host)
		}
	})
}

func TestQuietScriptLivesAndDeadLinkIsReported(t *testing.T) {
	t.Parallel()
	host := realhost.New(t, realhost.Options{})
	link := relay.New(t, host.Addr(), relay.Options{})
	job{
		config: connection(host, link, `keepalive_timeout = "3s"`) + remote("systemctl restart ssh; sleep 7; echo alive") + remote("echo freeze; sleep 600"),
		on:     onLine("freeze", func(func()) { link.Inject(relay.FreezeAll) }),
	}.run(t).wantFailure("connection lost", "3s").wantLines("alive", "freeze")
}

func TestLoginSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{Plan: machine.Plan{Mode: machine.Abrupt, NeverReturn: true}})
	stranger := strings.Replace(connection(host, host, `timeout = "3s"`), `"root"`, `"stranger"`, 1)
	job{config: stranger + remote("true")}.run(t).wantFailure("login refused", "timeout after 3s").wantNote("Waiting for a connection")
	host.Reboot()
	job{config: connection(host, host, `timeout = "12s"`) + local("sleep 0.5") + remote("true")}.run(t).
		wantFailure("cannot connect", "refused").wantNote("heartbeat: waiting for a connection: ")
}

func TestHostKeyIsPinnedAcrossAReboot(t *testing.T) {
	t.Parallel()
	host := sshhost.New(t, sshhost.Options{})
	rekey := onLine("rekey", func(func()) { _ = host.NewHostKey() })
	job{config: connection(host, host) + remote("echo rekey", "reboot = true"), on: rekey}.run(t).wantFailure("cannot connect", "host key")
	step := remote("echo rekey", "reboot = true", "reconnect {\nhost_key_policy = \"none\"\n}")
	job{config: connection(host, host) + step + remote("echo on"), on: rekey}.run(t).wantOK("rekey", "on")
}

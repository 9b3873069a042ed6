//go:build unix

package runner_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/memory"
)

func TestRetriesAndPauses(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		began := time.Now()
		s.run(remote("append tries x; cat tries; holds tries 3", "max_retries = 5", `retry_delay = "10s"`, `pause_before = "200s"`, `pause_after = 0.5`)).
			wantOK("x", "x x", "x x x").wantNote("Retry 2 of 5")
		if elapsed := time.Since(began); elapsed != 220500*time.Millisecond {
			t.Errorf("the pauses took %s", elapsed)
		}
		j := s.job(runner.Options{}, remote("echo once; sleep 1", "max_retries = 5"))
		j.on = s.cutAt("once")
		j.run(t).wantFailure("connection lost").wantLines("once")
	})
}

func TestRebootExitCodes(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("append runs x; holds runs 3 || exit 35; echo done", "reboot_exit_codes = [35]")).wantOK("done")
		s.wantBoots(3)
		s.run(remote("echo again; exit 35", "reboot_exit_codes = [35]", "max_reboots = 1", "max_retries = 2")).
			wantFailure("too many reboots", "max_reboots").wantLines("again", "again")
	})
}

func TestHostThatStaysAway(t *testing.T) {
	for argument, cause := range map[string]string{"": "", tolerances[0]: "", tolerances[1]: "host did not come back", tolerances[2]: "host did not come back"} {
		t.Run(argument, func(t *testing.T) {
			simulate(t, memory.Options{Shutdown: time.Second, NeverReturn: true}, func(t *testing.T, s simulation) {
				j := s.job(runner.Options{}, remote("echo bye; reboot", argument))
				if argument == tolerances[0] {
					j = s.job(runner.Options{}, remote("echo bye; sleep 60", argument))
					j.on = onLine("bye", func(func()) { s.Reset() })
				}
				if cause == "" {
					j.run(t).wantOK("bye")
				} else {
					j.run(t).wantFailure(cause)
				}
			})
		})
	}
}

func TestNextStepIsOnTheNewBoot(t *testing.T) {
	for _, line := range []string{"reboot", "shutdown -r +1"} {
		for _, argument := range append([]string{"", `reboot = "if_required"`}, tolerances...) {
			t.Run(line+" "+argument, func(t *testing.T) {
				simulate(t, usual, func(t *testing.T, s simulation) {
					s.run(remote(line, argument), remote("boots")).wantOK("2").wantNoWarning()
					if s.RebootRequests() != 1 {
						t.Errorf("%d reboots were asked for", s.RebootRequests())
					}
				})
			})
		}
	}
}

func TestRebootScheduledForLaterIsAWarning(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("shutdown -r +5"), remote("boots")).wantOK("1").wantNote("warning: The script has scheduled a reboot")
	})
}

func TestIgnoredRebootHasADeadline(t *testing.T) {
	simulate(t, memory.Options{Ignore: true}, func(t *testing.T, s simulation) {
		began := time.Now()
		s.run(block("reboot"), remote("echo never")).wantFailure("host did not reboot", "10m").wantLines()
		if elapsed := time.Since(began).Round(time.Minute); elapsed != 10*time.Minute {
			t.Errorf("it took %s", elapsed)
		}
	})
}

func TestRebootOnlyIfRequired(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		const argument = `reboot = "if_required"`
		s.run(remote("boots", argument), remote("need-reboot; boots", argument), remote("boots", argument)).wantOK("1", "1", "2")
		s.wantBoots(2)
	})
}

func TestWhatALostScriptCountsFor(t *testing.T) {
	for name, c := range map[string]struct {
		script, argument string
		cause, warning   string
		boots            int
		recorded         bool
	}{
		"finished":                {script: "sleep 5", argument: tolerances[1], boots: 1, recorded: true},
		"finished, then rebooted": {script: "sleep 60", argument: tolerances[2], boots: 2, recorded: true},
		"failed":                  {script: "sleep 5; exit 3", argument: tolerances[0], cause: "exit status 3", boots: 1},
		"failed before poweroff":  {script: "sleep 5; exit 3; poweroff", argument: tolerances[0], cause: "exit status 3", boots: 1},
		"hung up on":              {script: "sleep 5; exit 129", argument: tolerances[1], cause: "script was hung up on", boots: 1},
		"killed":                  {script: "sleep 5; exit 143", argument: tolerances[1], warning: "was killed", boots: 1, recorded: true},
		"left running":            {script: "sleep 3600; exit 1", argument: tolerances[1], warning: "is still running", boots: 1},
		"never ends":              {script: "sleep 3600; exit 1", argument: tolerances[2], cause: "host did not reboot", boots: 1},
		"followed":                {script: "sleep 3600", argument: "resumable = true", boots: 1, recorded: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				j := s.job(changed, remote("echo drop; "+c.script, c.argument))
				j.on = s.cutAt("drop")
				r := j.run(t)
				switch {
				case c.cause != "":
					r.wantFailure(c.cause)
				case c.warning != "":
					r.wantOK("drop").wantNote(c.warning)
				default:
					r.wantOK("drop").wantNoWarning()
				}
				s.wantBoots(c.boots)
				time.Sleep(2 * time.Hour)
				if verdict, err := j.preview(t); err != nil || verdict.Unchanged != c.recorded {
					t.Errorf("the next run finds %+v, %v", verdict, err)
				}
			})
		})
	}
}

func TestInstancesOnOneHostShareItsReboots(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		work := block("remote-exec", `inline = ["sleep ${1 + count.index * 100}; append ended ${count.index}"]`, "reboot = true")
		s.run(target("app", "count = 3", work, remote("boots"))).wantOK("2", "2", "2").wantNoWarning()
		s.wantWords("ended", "0 1 2")

		slow := block("remote-exec", `inline = ["sleep ${1 + count.index * 3600}"]`, "reboot = count.index == 0")
		s.run(target("slow", "count = 2", slow)).wantFailure("host is in use", "serial = 1").wantCounts(1, 1, 0)
		s.wantBoots(2)
	})
}

func TestResumeAtTheWait(t *testing.T) {
	for name, step := range map[string]string{
		"asked": remote("append ran x", "reboot = true"), "own": remote("append ran x; reboot; sleep 60", "reboot = true"),
		"expected": remote("append ran x; reboot", "expect_disconnect = true"), "step": remote("append ran x") + block("reboot"),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				j := s.job(resume, step, remote("boots"))
				j.on = func(e event.Event, interrupt func()) {
					if _, ok := e.(event.Rebooting); ok {
						interrupt()
					}
				}
				j.run(t).wantFailure("interrupted")
				j.on = nil
				j.run(t).wantOK("2")
				s.wantBoots(2)
				s.wantWords("ran", "x")
			})
		})
	}
}

func TestScriptThatAShutdownRefusedIsNotResumedAtTheWait(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(resume, remote("echo first; reboot"), remote("append ran x; reboot", "reboot = true"))
		j.on = onLine("first", func(interrupt func()) { time.AfterFunc(20*time.Second, interrupt) })
		j.run(t).wantFailure("interrupted")
		j.run(t).wantOK()
		s.wantWords("ran", "x")
	})
}

func TestRebootIfRequiredAfterALoss(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, remote("echo drop; sleep 2; need-reboot", tolerances[1], `reboot = "if_required"`), remote("boots"))
		j.on = s.cutAt("drop")
		j.run(t).wantOK("drop", "2")
	})
}

func TestTimeoutSparesAScriptWhoseRebootLineDidNotRun(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("true || reboot", `timeout = "3s"`), remote("boots")).wantOK("1")
	})
}

func TestRecordReachesAHostThatWasLeftToReboot(t *testing.T) {
	simulate(t, memory.Options{Down: 40 * time.Second}, func(t *testing.T, s simulation) {
		j := s.job(changed, remote("shutdown -r +1"), remote("true", "enabled = false"))
		j.run(t).wantOK().wantNoWarning()
		j.run(t).wantUnchanged()
	})
}

func TestStepAfterAFailedRebootLineIsOnTheNewBoot(t *testing.T) {
	for ending, cause := range map[string]string{"exit 1": "exit status 1", "exit 143": "connection lost", "sleep 600": "connection lost"} {
		script := "shutdown -r +1; echo bye; " + ending
		cutIfLost := func(s simulation, j job) job {
			if ending == "sleep 600" {
				j.on = s.cutAt("bye")
			}
			return j
		}
		t.Run(ending+", in one run", func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				cutIfLost(s, s.job(runner.Options{}, remote(script, "on_failure = continue"), remote("boots"))).run(t).wantOK("bye", "2")
			})
		})
		t.Run(ending+", in the caller's next run", func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				options := runner.Options{NoRecord: true, CallerMayContinue: true}
				cutIfLost(s, s.job(options, remote(script))).run(t).wantFailure(cause)
				s.job(options, remote("boots")).run(t).wantOK("2")
			})
		})
	}
}

func TestStepAfterATimedOutRebootIsOnTheNewBoot(t *testing.T) {
	const late, delayed = `timeout = "2s"`, `reboot_command = "shutdown -r +1"`
	for name, step := range map[string]func(arguments ...string) string{
		"under the script": func(arguments ...string) string { return remote("shutdown -r +1; sleep 600", arguments...) },
		"after the script": func(arguments ...string) string {
			return remote("shutdown -r +1", append(arguments, "expect_disconnect = true")...)
		},
		"after reboot = true": func(arguments ...string) string {
			return remote("true", append(arguments, "reboot = true", delayed)...)
		},
		"in a reboot step": func(arguments ...string) string { return block("reboot", append(arguments, delayed)...) },
	} {
		t.Run(name+", in one run", func(t *testing.T) {
			simulate(t, usual, func(_ *testing.T, s simulation) {
				s.run(step(late, "on_failure = continue"), remote("boots")).wantOK("2")
			})
		})
		t.Run(name+", in the caller's next run", func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				options := runner.Options{NoRecord: true, CallerMayContinue: true}
				s.job(options, step(late)).run(t).wantFailure("timed out")
				s.job(options, remote("boots")).run(t).wantOK("2")
			})
		})
	}
}

func TestLostScriptWhoseSuccessWouldBeFinal(t *testing.T) {
	const inDoubt = "script not seen to succeed"
	for name, c := range map[string]struct{ script, argument, cause string }{
		"ends late":          {"sleep 300", tolerances[0], ""},
		"fails late":         {"sleep 300; exit 3", tolerances[0], "exit status 3"},
		"outlasts the wait":  {"sleep 3600", tolerances[1], inDoubt},
		"reboots as it says": {"sleep 5; reboot; sleep 3600", tolerances[0], ""},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				j := s.job(runner.Options{NoRecord: true, CallerRecordsSuccess: true}, remote("echo drop; "+c.script, c.argument))
				j.on = s.cutAt("drop")
				if c.cause == "" {
					j.run(t).wantOK("drop").wantNoWarning()
				} else {
					j.run(t).wantFailure(c.cause)
				}
			})
		})
	}
}

// dying is a network whose hosts go off just as they are sent a script while shutting down.
type dying struct{ memory.Network }

func (n dying) Connect(ctx context.Context, conn *plan.Connection, login transport.Login, greeted func()) (transport.Host, error) {
	host, err := n.Network.Connect(ctx, conn, login, greeted)
	if err != nil {
		return nil, err
	}
	return dyingHost{host}, nil
}

type dyingHost struct{ transport.Host }

func (h dyingHost) Run(ctx context.Context, s *transport.Script) transport.Outcome {
	if h.Facts().Status.Phase != transport.Stopping {
		return h.Host.Run(ctx, s)
	}
	s.Trail.Boot = h.Facts().Status.Boot
	time.Sleep(usual.Shutdown)
	return transport.Lost{Err: errors.New("connection reset")}
}

func TestNoScriptIsSentToAHostThatIsSeenShuttingDown(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("reboot"), remote("append log ran"))
		if err := runner.RunOver(t.Context(), dying{j.network}, j.plan(t), j.options, func(event.Event) {}); err != nil {
			t.Fatal(err)
		}
		s.wantWords("log", "ran")
		s.wantBoots(2)
	})
}

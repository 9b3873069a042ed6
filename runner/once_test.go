//go:build unix

package runner_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

const once = "once = true"

var force = runner.Options{Force: true}

func TestOnceIsSkippedInEveryRunButAForcedOne(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		install := remote("echo install", once, "reboot = true")
		s.run(install, remote("echo a")).wantOK("install", "a")
		s.run(install, remote("echo a")).wantOK("a")
		s.job(changed, install, remote("echo b")).run(t).wantOK("b")
		s.job(changed, install, remote("echo b")).run(t).wantUnchanged()
		s.wantBoots(2)
		s.job(force, install).run(t).wantOK("install")
		s.run(install).wantOK()
	})
}

func TestOnceRunsAgainForAnotherFingerprintOrMachine(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		target := func(own, shared string) job {
			j := s.job(changed)
			j.config += "target \"t\" {\ntriggers = " + shared + "\n" + remote("echo install", once, "triggers = "+own) + "}\n"
			return j
		}
		target("1", "1").run(t).wantOK("install")
		target("1", "2").run(t).wantOK()
		target("{ v = [2] }", "2").run(t).wantOK("install")
		s.Clone()
		target("{ v = [2] }", "2").run(t).wantOK("install")
	})
}

func TestOnceCountsOnlyASuccess(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		step := remote("echo try; exists ok", once, "on_failure = continue")
		s.run(step).wantOK("try")
		s.write("ok", "")
		s.run(step).wantOK("try")
		s.run(step).wantOK()
	})
}

func TestOnceNeedsProofThatALostScriptEnded(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("echo begun; sleep 30; echo end", once, "reboot = true"))
		j.on = onLine("begun", func(func()) { s.Reset() })
		j.run(t).wantOK("begun").wantNote("not recorded as done")
		j.on = nil
		j.run(t).wantOK("begun", "end")
		j.run(t).wantOK()
	})
}

func TestOnceAddedToAStepThatHasRun(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.run(remote("echo install"), remote("echo join", onNode)).wantOK("install", "join")
		steps := remote("echo install", once) + remote("echo join", once, onNode)
		s.job(changed, steps).run(t).wantUnchanged()
		// A run that does not get as far must not forget them.
		s.run(remote("false"), steps).wantFailure("exit status 1")
		s.run(steps).wantOK()
	})
}

func TestOnceAddedToAStepThatWasPassedOver(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("true"), remote("echo page", "when = failure")).wantOK()
		s.run(remote("false"), remote("echo page", "when = failure", once)).wantLines("page")
		s.run(remote("false"), remote("echo page", "when = failure", once)).wantLines()
	})
}

func TestOnceTellsAlikeStepsApart(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		same := remote("echo same", once)
		s.run(remote("echo same"), remote("exists ok"), same).wantLines("same")
		s.write("ok", "")
		s.run(remote("echo same"), remote("exists ok"), same).wantOK("same", "same")
		s.run(same, same, same, remote("echo same", once, onNode)).wantOK("same", "same")
		s.run(remote("echo same", once, onNode), same, same).wantOK()
		if err := s.node.Replace(); err != nil {
			t.Fatal(err)
		}
		s.run(same, same, remote("echo same", once, onNode)).wantOK("same")
	})
}

func TestOnceTellsTheUsersOfAlikeStepsApart(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		key := func(user string) string { return content("key", "~/key", once, via("web", user)) }
		s.run(remote("true"), key("alice")).wantOK()
		s.run(remote("true"), key("bob"), key("alice")).wantOK().wantFiles(event.FileChanges{Written: 1})
		s.wantWords(s.Home("bob")+"/key", "key")

		// A step that has no twin may change its user.
		s.run(remote("true"), remote("echo install", once)).wantOK("install")
		s.run(remote("true"), remote("echo install", once, via("web", "bob"))).wantOK()
	})
}

func TestOnceGoesOnAtItsRebootInAnyRun(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := remote("echo install", once, "reboot = true", `test_command = "exists ok"`) + remote("echo page", onFailure)
		s.run(steps).wantLines("install", "page")
		s.run(remote("false"), steps).wantLines("page")
		s.write("ok", "")
		s.job(resume, steps).run(t).wantOK().wantNote("Resuming at the wait")
		s.run(steps).wantOK()
		s.wantBoots(2)
	})
}

func TestOnceTakesNoOtherAccountsWordThatItIsNotDone(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("true", via("web", "ops")), remote("echo format", once), remote("echo wait; await ok"))
		j.on = onLine("wait", func(interrupt func()) { interrupt() })
		j.run(t).wantFailure("interrupted").wantLines("format", "wait")
		s.write("ok", "")
		// The host misses the first attempt at each login.
		s.Reset()
		j.on = nil
		j.run(t).wantOK("wait")
	})
}

func TestOnceAddedOverVersion1(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.run(remote("echo install"), remote("echo join", onNode)).wantOK("install", "join")
		must(t, os.RemoveAll(s.node.Home("root")))
		var old struct {
			Version                 int
			Salt, Machine, Triggers string
			Finished                bool
			Steps                   []struct{ Hash, State string }
		}
		data, _ := os.ReadFile(s.recordPath())
		must(t, json.Unmarshal(data, &old))
		old.Version = 1
		data, _ = json.Marshal(old)
		writeFile(t, s.recordPath(), string(data))
		s.job(changed, remote("echo install", once), remote("echo join", once, onNode), remote("echo new")).run(t).wantOK("new")
	})
}

func (s simulation) recordPath() string {
	records, _ := filepath.Glob(filepath.Join(s.Home("root"), ".tfprov", "*.json"))
	return records[0]
}

func TestAdoptedOnceStepIsRemembered(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.job(runner.Options{RecordOnly: true}, remote("echo format", once)).run(t).wantOK()
		s.run(remote("true")).wantOK()
		s.run(remote("echo format", once)).wantOK()
	})
}

func TestOnceStepMayCloseItsOwnWayIn(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		first := remote("echo bootstrap", once, via("web", "installer"))
		s.run(first, remote("userdel installer")).wantOK("bootstrap")
		for i := range 3 {
			j := s.job(changed, first, remote(fmt.Sprint("echo ", i)))
			j.run(t).wantOK(fmt.Sprint(i)).wantNoWarning()
			j.run(t).wantUnchanged()
		}
		s.Clone()
		s.run(first, remote("true")).wantFailure("login refused")
	})
}

func TestOnceLooksAgainAtAHostThatACommandMayHaveReplaced(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("echo rebuild"), remote("echo install", once, onNode))
		j.run(t).wantOK("rebuild", "install")
		j.on = onLine("rebuild", func(func()) {
			s.node.Cut()
			if err := s.node.Replace(); err != nil {
				t.Error(err)
			}
		})
		j.run(t).wantOK("rebuild", "install")
		j.on = nil
		j.run(t).wantOK("rebuild")
	})
}

func TestOnceIsForgottenWhenARebootReinstalls(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("echo before", once), remote("echo image; sleep 1", "reboot = true"), remote("echo install", once))
		j.run(t).wantOK("before", "image", "install")
		j.on = func(e event.Event, _ func()) {
			if _, ok := e.(event.Rebooting); ok {
				s.Cut()
				s.Reset()
				if err := s.Replace(); err != nil {
					t.Error(err)
				}
			}
		}
		j.run(t).wantOK("image", "install")
		s.run(remote("echo before", once), remote("echo install", once)).wantOK("before")
	})
}

func TestOnceOnAHostThatDoesNotAnswerIsAFailure(t *testing.T) {
	simulate(t, memory.Options{NeverReturn: true}, func(_ *testing.T, s simulation) {
		steps := remote("echo first") + remote("echo install", once, onNode)
		s.run(steps).wantOK("first", "install")
		s.node.Reset()
		s.run(steps).wantFailure("cannot connect").wantLines("first")
	})
}

func TestOnceAndCaptures(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		use := block("remote-exec", `inline = ["echo ${captured.token}"]`)
		making := remote("append made x; echo token", once, `capture = "token"`)
		s.run(remote("echo first"), making, use).wantOK("first", "token")
		s.run(remote("echo first"), making, use).wantFailure("captured value skipped", "capture_rerun", "-force").wantLines()
		reading := remote("append made x; echo token", once, `capture = "token"`, "capture_rerun = true")
		s.run(reading, use).wantOK("token")
		s.wantWords("made", "x x")

		useOnce := block("remote-exec", `inline = ["echo ${captured.token}"]`, once)
		s.run(making, useOnce).wantOK()
	})
}

func TestOnceFollowsAValueFromAnotherInstance(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		cluster := func(options runner.Options, token string) job {
			j := s.job(options)
			j.config += "target \"server\" {\n" + remote("echo "+token, `capture = "token"`, "capture_rerun = true") + "}\ntarget \"worker\" {\n" + onNode +
				block("remote-exec", once, `inline = ["echo ${target.server.captured.token}", "exists ${target.server.captured.token}"]`) + "}\n"
			return j
		}
		writeFile(t, s.node.Path("a"), "")
		cluster(runner.Options{}, "a").run(t).wantOK("a")
		cluster(runner.Options{}, "a").run(t).wantOK()
		cluster(changed, "b").run(t).wantFailure("exit status 1")
		cluster(resume, "b").run(t).wantFailure("exit status 1")
	})
}

func TestOnceNeedsARecordThatCanBeRead(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		step := remote("echo install", once)
		r := s.job(runner.Options{NoRecord: true}, step).run(t).wantLines()
		if r.err == nil || !strings.Contains(r.err.Error(), "add -force") {
			t.Errorf("without a record: %v", r.err)
		}
		s.job(runner.Options{NoRecord: true, Force: true}, step).run(t).wantOK("install")

		s.run(step).wantOK("install")
		writeFile(t, s.recordPath(), "{")
		for range 2 {
			s.run(step).wantFailure("run record unreadable", "-force", "-record-only").wantLines()
			// The record is then found only as the first step logs in.
			s.Reset()
			s.run(conf("80"), reload).wantFailure("run record unreadable").wantLines()
		}
		s.job(runner.Options{RecordOnly: true}, step).run(t).wantOK()
		s.run(step).wantOK()
	})
}

func TestLocalStepRunsOnceForEachFirstHost(t *testing.T) {
	t.Parallel()
	host := memory.New(t, memory.Options{})
	j := job{network: memory.Network{"web": host}, config: via("web", "root") + local("echo register", once) + remote("echo install")}
	j.run(t).wantOK("register", "install")
	j.run(t).wantOK("install")
	if err := host.Replace(); err != nil {
		t.Fatal(err)
	}
	j.run(t).wantOK("register", "install")

	alone := job{config: local("echo alone", once)}
	alone.run(t).wantOK("alone")
	alone.run(t).wantOK()
}

func TestLocalStepsMarkMovesToTheFirstHost(t *testing.T) {
	t.Parallel()
	host := memory.New(t, memory.Options{})
	j := job{network: memory.Network{"web": host}, config: via("web", "root") + local("echo register", once)}
	j.run(t).wantOK("register")
	j.config += remote("echo install")
	j.run(t).wantOK("install")
	j.run(t).wantOK("install")
	must(t, host.Replace())
	j.run(t).wantOK("register", "install")
}

func TestOnceDownloadIsFetchedWhereItIsMissing(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		copied := filepath.Join(t.TempDir(), "kubeconfig")
		step := upload("config", copied, once, `direction = "download"`)
		for _, round := range [][2]string{{"one", "one"}, {"two", "one"}, {"three", "three"}} {
			s.write("config", round[0])
			if round[0] == "three" {
				_ = os.Remove(copied)
			}
			s.run(step).wantOK()
			s.wantWords(copied, round[1])
		}
	})
}

func TestAnotherFirstHostForgetsNothing(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		drain, install := remote("true", onNode), remote("echo install", once)
		s.run(install, conf("80"), remote("false"), reload).wantLines("install")
		s.run(drain, install, conf("80"), reload).wantOK("reload")
		s.run(drain, install, conf("81"), remote("false"), reload).wantLines()
		must(t, s.node.Replace())
		s.run(drain, install, conf("81"), reload, remote("echo more", once)).wantOK("reload", "more")
		s.run(install, remote("echo more", once)).wantOK()

		destroy := s.job(runner.Options{}, install)
		destroy.load.Destroy = true
		destroy.run(t).wantOK()
		s.run(install).wantOK("install")
	})
}

// TestOnceAmongRandomEdits adds, removes, moves and renames steps between runs, some of which fail.
func TestOnceAmongRandomEdits(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				random := rand.New(rand.NewPCG(seed, 12))
				var succeeded []string
				for range 15 {
					var steps, due []string
					reached := true
					for _, n := range random.Perm(8)[:1+random.IntN(7)] {
						word := fmt.Sprint("once", n)
						arguments := []string{fmt.Sprintf(`name = "n%d"`, random.IntN(3)), []string{"", onNode, via("web", "ops")}[n%3]}
						switch {
						case n < 6:
							steps = append(steps, remote("echo "+word, append(arguments, once)...))
						case n == 6:
							steps = append(steps, remote("true", arguments...))
						default:
							steps, reached = append(steps, remote("false", arguments...)), false
						}
						if n < 6 && reached && !slices.Contains(succeeded, word) {
							due = append(due, word)
						}
					}
					s.job([]runner.Options{{}, changed, resume}[random.IntN(3)], steps...).run(t).wantLines(due...)
					succeeded = append(succeeded, due...)
				}
			})
		})
	}
}

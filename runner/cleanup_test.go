//go:build unix

package runner_test

import (
	"sync/atomic"
	"testing"
	"time"

	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

const (
	onFailure = "when = failure"
	always    = "when = always"
)

func TestStepsThatFollowAFailure(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, remote("echo early", onFailure), remote("echo work; exists ok"), remote("echo more"),
			remote("echo page; exit 7", onFailure), remote("echo off", always, "enabled = false"), remote("echo undrain", always))
		r := j.run(t).wantFailure("exit status 1").wantLines("work", "page", "undrain").wantNote("failed too: error executing the inline script: Process exited with status 7")
		if number := r.failures[0].Step.Number; number != 2 {
			t.Errorf("the failure is put on step %d", number)
		}
		s.write("ok", "")
		j.run(t).wantOK("work", "more", "undrain")
		j.run(t).wantUnchanged()
	})
}

func TestFailureThatIsPassedOverIsNone(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("false", "on_failure = continue"), remote("echo page", onFailure)).wantOK()
	})
}

func TestAlwaysStepThatFailsIsAFailure(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("false", always), remote("echo more"), remote("echo page", onFailure)).wantFailure("exit status 1").wantLines("page")
	})
}

func TestResumeStartsOverAfterCleaningUp(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(resume, remote("echo install", once), remote("echo drain", onNode), remote("echo patch; exists ok"),
			remote("echo undrain", onNode, always), remote("echo check; exists well"))
		j.run(t).wantFailure("exit status 1").wantLines("install", "drain", "patch", "undrain")
		s.write("ok", "")
		j.run(t).wantFailure("exit status 1").wantLines("drain", "patch", "undrain", "check").wantNote("may have undone")
		// Nothing followed that failure.
		s.write("well", "")
		j.run(t).wantOK("check")
	})
}

func TestResumeGoesOnIfNoStepThatCleansUpHadCause(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.write("app.conf", "80")
		j := s.job(resume, remote("echo first"), conf("80"), remote("exists ok"), remote("echo roll-back", onFailure, watching))
		j.run(t).wantFailure("exit status 1").wantLines("first")
		s.write("ok", "")
		j.run(t).wantOK()
	})
}

func TestRollBackIsOwedOnlyUntilASuccess(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := func(port, check string) string {
			return conf(port) + remote(check) + remote("echo roll-back", onFailure, watching)
		}
		s.run(steps("80", "true")).wantOK()
		s.job(changed, steps("80", "true")).run(t).wantUnchanged()
		s.run(steps("80", "false")).wantLines()
		s.run(steps("81", "false")).wantLines("roll-back")
	})
}

// The host is down while a local step undrains it, so its record cannot say so.
func TestResumeStartsOverAfterCleaningUpUnseen(t *testing.T) {
	t.Parallel()
	host := memory.New(t, memory.Options{})
	j := job{options: resume, network: memory.Network{"web": host}}
	j.config = via("web", "root") + local("echo drain") + remote("echo patch; await ok") + local("echo undrain", always)
	j.on = onLine("patch", func(func()) { host.Reset() })
	j.run(t).wantFailure("connection lost").wantLines("drain", "patch", "undrain")
	j.on = nil
	writeFile(t, host.Path("ok"), "")
	j.run(t).wantOK("drain", "patch", "undrain")
}

// The script stores its own success after its link is lost, so the record ends just before the step that undrains.
func TestResumeStartsOverAfterCleaningUpRightBehindALostScript(t *testing.T) {
	t.Parallel()
	host := memory.New(t, memory.Options{})
	var away atomic.Bool
	j := job{options: resume, network: memory.Network{"web": host}, trouble: trouble{refuses: func(string) bool { return away.Load() }}}
	j.config = via("web", "root", "timeout = 1") + local("echo drain") + remote("echo patch; await ok", "pty = false") + local("echo undrain", onFailure) + remote("echo restart")
	j.on = onLine("patch", func(func()) {
		away.Store(true)
		host.Cut()
	})
	j.run(t).wantFailure("connection lost").wantLines("drain", "patch", "undrain")
	writeFile(t, host.Path("ok"), "")
	away.Store(false)
	j.on = nil
	var resumed *result
	eventually(t, "the lost script has ended", func() bool {
		resumed = j.run(t)
		return resumed.err == nil
	})
	resumed.wantLines("drain", "patch", "restart")
}

func TestStepForAFailureIsNeverRepeatedForItsValue(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed)
		j.config += "target \"a\" {\n" + remote("true") + remote("append log rolled-back", onFailure, `capture = "v"`, "capture_rerun = true") +
			"}\ntarget \"b\" {\n" + onNode + block("remote-exec", `inline = ["echo ${target.a.captured.v}"]`) + "}\n"
		for range 2 {
			j.run(t).wantFailure("captured value missing")
		}
		s.wantWords("log", "")
	})
}

func TestCleaningUpAfterAnInterrupt(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(resume, remote("echo drain"), remote("echo patch; await ok"), remote("echo more"),
			remote("sleep 61; echo too-slow", onFailure), remote("sleep 300; echo patient", onFailure, `timeout = "10m"`), remote("sleep 59; echo undrain", always))
		j.on = onLine("patch", func(interrupt func()) { interrupt() })
		j.run(t).wantFailure("interrupted").wantLines("drain", "patch", "patient", "undrain").wantNote("timed out after 1m0s")
		j.on = nil
		s.write("ok", "")
		j.run(t).wantOK("drain", "patch", "more", "undrain")
	})
}

func TestInterruptLetsAnAlwaysStepEnd(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("sleep 100; echo begun; sleep 30; echo undrained", always), remote("echo more"))
		j.on = onLine("begun", func(interrupt func()) { interrupt() })
		j.run(t).wantFailure("interrupted").wantLines("begun", "undrained")
	})
}

func TestCleaningUpNeverRunsOnTheOldBoot(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("reboot; exit 1"), remote("boots", always)).wantFailure("exit status 1").wantLines("2")
	})
}

func TestCleaningUpRepeatsNoStepForItsValue(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.run(remote("echo id", `capture = "early"`), remote("false"), remote("append ran x", `capture = "late"`, "capture_rerun = true"),
			block("remote-exec", always, `inline = ["echo ${captured.late}"]`), block("remote-exec", always, `inline = ["echo ${captured.early}"]`)).
			wantFailure("exit status 1").wantLines("id").wantNote(`The value "late"`)
		s.wantWords("ran", "")
	})
}

func TestNothingIsUndoneUnderAnotherRun(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := remote("echo patch; sleep 60") + remote("echo undrain", always)
		first := s.job(runner.Options{}, steps)
		first.on = func(e event.Event, _ func()) {
			if output, ok := e.(event.Output); ok && output.Line == "patch" {
				time.Sleep(time.Second)
				s.run(steps).wantFailure("another run is at work").wantLines()
			}
		}
		first.run(t).wantOK("patch", "undrain")
	})
}

//go:build unix

package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

const (
	named    = `name = "conf"`
	watching = `on_change = ["conf"]`
)

func conf(text string, arguments ...string) string {
	return content(text, "app.conf", append(arguments, named)...)
}

var reload = remote("echo reload", watching)

func TestOnChangeFollowsOnlyAChange(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		other := content("x", "other", `name = "other"`) + remote("echo restart", `on_change = ["other"]`) + remote("echo never", "on_change = []")
		s.run(conf("80"), reload, other).wantOK("reload", "restart")
		s.run(conf("80"), reload, other).wantOK()
		s.job(changed, conf("81"), reload, other).run(t).wantOK("reload")
		s.job(changed, conf("81"), reload, other).run(t).wantUnchanged()
		s.write("app.conf", "by hand")
		s.run(conf("81"), reload, other).wantOK("reload")
		s.job(force, conf("81"), reload, other).run(t).wantOK("reload", "restart", "never")
		// Without on_change it is another step, which has not run.
		s.job(changed, conf("81"), remote("echo reload"), other).run(t).wantOK("reload")
	})
}

func TestWhatCountsAsAChange(t *testing.T) {
	for name, c := range map[string]struct {
		step    string
		changes bool
	}{
		"a command":            {remote("true", named), true},
		"a command that fails": {remote("false", named, "on_failure = continue"), true},
		"no command":           {block("remote-exec", named, "inline = []"), false},
		"a host that is away":  {remote("true", named, "on_failure = continue", via("web", "gone", "timeout = 1")), false},
		"a disabled step":      {remote("true", named, "enabled = false"), false},
		"a reboot":             {block("reboot", named), true},
		"no reboot":            {block("reboot", named, "if_required = true"), false},
		"a rejected file":      {conf("x", `validate_command = "holds %s 2"`, "on_failure = continue"), false},
		"an accepted file":     {conf("x y", `validate_command = "holds %s 2"`), true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(_ *testing.T, s simulation) {
				r := s.run(remote("userdel gone"), c.step, reload)
				if c.changes {
					r.wantOK("reload")
				} else {
					r.wantOK()
				}
			})
		})
	}
}

func TestDownloadChangesOnlyWhatDiffers(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := upload("logs/", filepath.Join(t.TempDir(), "logs"), named, `direction = "download"`) + reload
		s.write("logs/a", "one")
		s.write("logs/b", "one")
		s.run(steps).wantOK("reload").wantFiles(event.FileChanges{Written: 2, FoldersMade: 1})
		s.run(steps).wantOK().wantFiles(event.FileChanges{})
		for _, text := range []string{"one more", "one", "two"} {
			s.write("logs/b", text)
			s.run(steps).wantOK("reload").wantFiles(event.FileChanges{Written: 1})
		}
	})
}

func (r *result) wantFiles(want ...event.FileChanges) {
	r.t.Helper()
	var got []event.FileChanges
	for _, e := range r.events {
		if finished, ok := e.(event.StepFinished); ok && finished.Files != nil {
			got = append(got, *finished.Files)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func TestFreshCheckoutOwesNothingForWhatItFetchesAgain(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.write("config", "x")
		copied := filepath.Join(t.TempDir(), "config")
		j := s.job(changed, upload("config", copied, named, `direction = "download"`), reload,
			upload("config", copied+".log", "when = failure", `direction = "download"`))
		j.run(t).wantOK("reload")
		j.run(t).wantUnchanged()
		must(t, os.Remove(copied))
		j.run(t).wantOK().wantNote("Downloading again")
		j.run(t).wantUnchanged()
	})
}

func TestDebtOutlastsFailures(t *testing.T) {
	for name, options := range map[string]runner.Options{"plain": {}, "changed": changed, "resume": resume} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(t *testing.T, s simulation) {
				j := s.job(options, remote("exists 0"), conf("80"), remote("exists 1"), remote("echo reload; exists 2", watching, onNode))
				s.write("0", "")
				j.run(t).wantFailure("exit status 1").wantLines()
				must(t, os.Remove(s.Path("0")))
				s.job(runner.Options{}, remote("false")).run(t).wantFailure("exit status 1").wantNote("is owed")
				s.write("0", "")
				s.write("1", "")
				j.run(t).wantFailure("exit status 1").wantLines("reload")
				writeFile(t, s.node.Path("2"), "")
				j.run(t).wantOK("reload")
				j.run(t).wantOK()
			})
		})
	}
}

func TestOwedStepKeepsAnInstanceFromBeingUnchanged(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, conf("80"), remote("echo reload; exists ok", watching, "on_failure = continue"))
		j.run(t).wantOK("reload")
		s.write("ok", "")
		j.wantVerdict(t, runner.Verdict{Reason: "step 2 is still owed"})
		j.run(t).wantOK("reload")
		j.run(t).wantUnchanged()
	})
}

func TestDebtFollowsAStepThatIsEdited(t *testing.T) {
	paid, kernel := remote("echo paid", watching), content("k", "kernel", `name = "kernel"`)+remote("echo reboot", `on_change = ["kernel"]`)
	broken := remote("exists ok", watching)
	for name, c := range map[string]struct{ before, after string }{
		"its command":    {broken, conf("81") + paid + reload},
		"given a name":   {broken, conf("81") + paid + remote("echo reload", watching, `name = "reload"`)},
		"a named one":    {remote("false", watching, `name = "r"`), content("81", "app.conf", `name = "new"`) + remote("echo reload", `on_change = ["new"]`, `name = "r"`)},
		"source renamed": {remote("exists ok; echo reload", watching, "errexit = true"), content("81", "app.conf", `name = "new"`) + remote("exists ok; echo reload", `on_change = ["new"]`, "errexit = true")},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(_ *testing.T, s simulation) {
				s.write("kernel", "k")
				s.run(conf("81"), paid, c.before, kernel).wantFailure("exit status 1").wantLines("paid")
				s.write("ok", "")
				s.run(c.after, kernel).wantOK("reload").wantNoWarning()
				s.run(c.after, kernel).wantOK()
			})
		})
	}
}

func TestDebtWaitsForADisabledStep(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.run(conf("80"), remote("false"), reload).wantFailure("exit status 1")
		off := s.job(changed, conf("80"), remote("echo reload", watching, "enabled = false"))
		off.run(t).wantOK().wantNote("is owed")
		off.run(t).wantUnchanged()
		s.run(conf("80"), reload).wantOK("reload")
	})
}

func TestDebtOfADisabledStepGoesToNoOther(t *testing.T) {
	for name, label := range map[string]string{"named": `name = "r"`, "unnamed": ""} {
		t.Run(name, func(t *testing.T) {
			simulate(t, usual, func(_ *testing.T, s simulation) {
				own, other := remote("echo reload", watching, label), remote("echo other", watching)
				s.run(conf("80"), remote("false"), own, other).wantFailure("exit status 1")
				s.run(conf("80"), remote("echo reload", watching, label, "enabled = false"), other).wantOK("other").wantNote("is owed")
				s.run(conf("80"), own, other).wantOK("reload")
			})
		})
	}
}

func TestDebtStaysWithItsHostWhenAlikeStepsAreMoved(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		const script = "exists ok || exit 1; cat ok"
		s.write("ok", "web")
		s.run(conf("80"), remote(script, watching), remote(script, watching, onNode)).wantFailure("exit status 1").wantLines("web")
		writeFile(t, s.node.Path("ok"), "node")
		s.run(conf("80"), remote(script, watching, onNode), remote(script, watching)).wantOK("node")
	})
}

func TestSharedHostPassesNoDebtFromOneServerToTheNext(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		network := memory.Network{"balancer": memory.New(t, usual), "web": s.Machine, "node": s.node}
		server := func(host, port, check string) *result {
			return job{network: network, config: via(host, "root") + remote("true", via("balancer", "root")) + conf(port) + remote(check) + reload}.run(t)
		}
		server("node", "80", "true").wantOK("reload")
		server("web", "81", "false").wantLines()
		server("node", "80", "true").wantOK()
		server("web", "81", "true").wantOK("reload")
	})
}

func TestRebootThatBeganBeforeAChangeDoesNotPayForIt(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(resume, content("k", "kernel", `name = "kernel"`), conf("80", `validate_command = "true %s; exists ok"`, "on_failure = continue"),
			block("reboot", `on_change = ["kernel", "conf"]`, `test_command = "exists ok"`))
		j.run(t)
		s.wantBoots(2)
		s.write("ok", "")
		j.run(t).wantOK()
		s.wantBoots(3)
	})
}

func TestPurgeNamesWhatItRemoves(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		source := t.TempDir()
		writeFile(t, filepath.Join(source, "index"), "")
		s.write("site/uploads/photo", "")
		r := s.run(upload(source+"/", "site", "purge = true")).wantOK().wantNote(`Removed "site/uploads"`)
		r.wantFiles(event.FileChanges{Written: 1, Removed: 1, FoldersRemoved: 1})
		if r.hasNote("photo") {
			t.Errorf("a file in a folder that went is named\n%s", r)
		}
	})
}

func TestResumedRunPaysANewDebtOfAStepThatWasDone(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(resume, remote("exists ok", named, "on_failure = continue"), reload, remote("exists ok"))
		j.run(t).wantFailure("exit status 1").wantLines("reload")
		s.write("ok", "")
		j.run(t).wantOK("reload")
	})
}

func TestStepsThatFollowChangesMayBeWatched(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		steps := conf("80") + block("reboot", watching, `name = "boot"`) + remote("boots", `on_change = ["boot"]`)
		s.run(steps).wantOK("2")
		s.run(steps).wantOK()
		s.wantBoots(2)
	})
}

func TestRecordOnlyForgivesDebts(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := conf("80") + remote("echo reload; false", watching)
		s.run(steps).wantFailure("exit status 1")
		s.job(runner.Options{RecordOnly: true}, steps).run(t).wantOK()
		s.job(changed, steps).run(t).wantUnchanged()
		s.run(steps).wantOK()
	})
}

func TestLocalStepIsOwedOnTheHost(t *testing.T) {
	t.Parallel()
	ok := filepath.Join(t.TempDir(), "ok")
	j := job{network: memory.Network{"web": memory.New(t, memory.Options{})}, config: via("web", "root") + conf("80") + local("echo purge-cdn; test -e "+ok, watching)}
	j.run(t).wantFailure("exit status 1")
	writeFile(t, ok, "")
	j.run(t).wantOK("purge-cdn")
	j.run(t).wantOK()
}

func TestValidateCommandShowsItsOutput(t *testing.T) {
	simulate(t, usual, func(_ *testing.T, s simulation) {
		s.write("app.conf", "old")
		s.run(conf("new", `validate_command = "cat %s; exit 3"`)).wantFailure("validate_command failed", "status 3", "app.conf stays").wantLines("new")
		s.wantWords("app.conf", "old")
	})
}

func TestFailedCaptureShowsItsOutputUnlessSensitive(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		r := s.run(remote("echo no-such-cluster; false", `capture = "token"`)).wantFailure("exit status 1").wantLines("no-such-cluster")
		if diff := cmp.Diff([]string{"no-such-cluster"}, r.failures[0].LastLines); diff != "" {
			t.Error(diff)
		}
		s.run(remote("echo half-a-token; false", `capture = "token"`, "capture_sensitive = true")).wantFailure("exit status 1").wantLines()
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

//go:build unix

package runner_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/runner"
)

var withDiff = runner.Options{Diff: true}

// wantForecast takes a word for each step: "runs", "maybe", "same" or "skipped".
func (j job) wantForecast(t *testing.T, want ...string) []runner.Forecast {
	t.Helper()
	verdict, err := j.preview(t)
	var got []string
	for _, f := range verdict.Steps {
		switch {
		case f.Skipped != "":
			got = append(got, "skipped")
		case f.Compared && len(f.Differences) == 0:
			got = append(got, "same")
		case f.Condition != "":
			got = append(got, "maybe")
		default:
			got = append(got, "runs")
		}
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("preview: %v (-want +got):\n%s%+v", err, diff, verdict)
	}
	return verdict.Steps
}

func TestPreviewOfTurns(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := func(port string) string {
			return remote("true", once) + conf(port+"\n") + reload + remote("true", onFailure) + remote("true", always)
		}
		s.job(withDiff, steps("80")).wantForecast(t, "runs", "runs", "runs", "skipped", "runs")
		s.run(steps("80")).wantOK("reload")
		s.job(withDiff, steps("80")).wantForecast(t, "skipped", "same", "skipped", "skipped", "runs")
		s.job(runner.Options{Diff: true, Force: true}, steps("80")).wantForecast(t, "runs", "same", "runs", "skipped", "runs")
		s.job(changed, steps("81")).wantForecast(t, "skipped", "runs", "maybe", "skipped", "runs")

		got := s.job(withDiff, steps("81")).wantForecast(t, "skipped", "runs", "runs", "skipped", "runs")[1].Differences
		if diff := cmp.Diff([]runner.Difference{{Path: "app.conf", Action: "update", Diff: "@@ -1,1 +1,1 @@\n-80\n+81\n"}}, got); diff != "" {
			t.Error(diff)
		}
		s.run(conf("81\n"), remote("false"), reload).wantFailure("exit status 1")
		s.job(withDiff, steps("81")).wantForecast(t, "skipped", "same", "runs", "skipped", "runs")
	})
}

func TestPreviewDoubtsWhatItCannotForesee(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.run(remote("userdel app")).wantOK()
		s.job(withDiff, block("reboot", named, "if_required = true"), reload).wantForecast(t, "runs", "maybe")
		s.job(withDiff, remote("true"), conf("80", via("web", "app")), reload).wantForecast(t, "runs", "runs", "maybe")
		s.job(withDiff, local("true"), upload("built/later", "app.conf", named), reload).wantForecast(t, "runs", "runs", "maybe")
		s.job(withDiff, content("80", "a"), conf("80", via("web", "app", "timeout = 1"))).wantNoVerdict(t, "step 2 cannot be compared")
	})
}

func TestPreviewSaysThatACommandMayChangeWhatIsTheSameNow(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		s.write("app.conf", "80")
		for before, want := range map[string]string{block("wait"): "", local("build"): "unless an earlier step changes the files"} {
			for _, f := range s.job(withDiff, before, conf("80"), reload).wantForecast(t, "runs", "same", "skipped")[1:] {
				if f.Condition != want {
					t.Errorf("after %s the condition is %q, want %q", before, f.Condition, want)
				}
			}
		}
	})
}

func TestPreviewHidesASecretThatAnEarlierRunWrote(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		shown := func(text string) string {
			return s.job(withDiff, conf(text)).wantForecast(t, "runs")[0].Differences[0].Diff
		}
		s.run(block("file", `content = "password ${sensitive("old-secret")}"`, `destination = "app.conf"`)).wantOK()
		s.run(remote("false")).wantFailure("exit status 1")
		if diff := shown("password_file /run/secret"); diff != "" {
			t.Errorf("the plan shows %q", diff)
		}
		s.run(conf("password_file /run/secret")).wantOK()
		if diff := shown("password_file /run/other"); diff == "" {
			t.Error("the plan still hides the file")
		}
	})
}

func TestPreviewOfUploadsThatOverlap(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "app.conf"), "default")
		steps := upload(dir+"/", "etc") + content("own", "etc/app.conf", named) + reload + content("x", "etc/other")
		s.run(steps).wantOK("reload")
		s.job(withDiff, steps).wantForecast(t, "runs", "maybe", "maybe", "same")
		s.run(steps).wantOK("reload")
		s.job(withDiff, content("x", "new/x"), upload(dir, "new")).wantForecast(t, "runs", "maybe")
	})
}

//go:build unix

package runner_test

import (
	"strings"
	"testing"

	"tfprov/hclspec/plan"
	"tfprov/runner"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport/memory"
)

// foreseen returns a job's plan as one for after an apply, and its last instance.
func (j job) foreseen(t *testing.T) (*plan.Plan, *plan.Instance) {
	t.Helper()
	p, diags := j.loader(t).Plan(t.Context())
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	p.AfterApply = true
	return p, p.Targets[len(p.Targets)-1].Instances[0]
}

// awaitApply takes from a step all that the planner would leave out.
func awaitApply(step *plan.Step) {
	step.Pending = &plan.Pending{AfterApply: true}
	step.RemoteExec, step.File = nil, nil
}

// wantAfterApply takes the last instance's reason, and a word for each step: "runs", "maybe" or "skipped".
func (j job) wantAfterApply(t *testing.T, p *plan.Plan, reason, steps string) {
	t.Helper()
	verdicts, err := runner.PreviewOver(t.Context(), j.network, p, j.options, func(event.Event) {})
	verdict := verdicts[p.Targets[len(p.Targets)-1].Instances[0]]
	var got []string
	for _, f := range verdict.Steps {
		switch {
		case f.Skipped != "":
			got = append(got, "skipped")
		case f.Condition != "":
			got = append(got, "maybe")
		default:
			got = append(got, "runs")
		}
	}
	if err != nil || verdict.Reason != reason || strings.Join(got, " ") != steps {
		t.Errorf("got %q, %q, %v; want %q, %q", verdict.Reason, got, err, reason, steps)
	}
}

func TestDueInstancesNeedNoLogin(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		for _, options := range []runner.Options{changed, {Resume: true}, {Changed: true, Diff: true}} {
			j := s.job(options, remote("install", once), conf("80"), reload, remote("idle", "on_change = []"))
			j.network = memory.Network{}

			p, in := j.foreseen(t)
			in.Due = "its triggers are unknown"
			j.wantAfterApply(t, p, in.Due, "maybe runs maybe maybe")

			p, in = j.foreseen(t)
			for _, step := range in.Steps {
				step.NewHost, step.Connection = "vm.a will be replaced", nil
			}
			j.wantAfterApply(t, p, "vm.a will be replaced", "runs runs maybe maybe")

			p, in = j.foreseen(t)
			awaitApply(in.Steps[1])
			in.Steps[1].Connection = nil
			j.wantAfterApply(t, p, "its host is known only after the apply", "maybe runs maybe maybe")
		}
	})
}

func TestUnknownValueCountsAsChanged(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		steps := remote("true", once) + conf("80") + reload + remote("echo migrate", once)
		s.run(steps).wantOK("reload", "migrate")
		j := s.job(changed, steps)
		p, in := j.foreseen(t)
		j.wantAfterApply(t, p, "unchanged since its last success", "skipped skipped skipped skipped")

		awaitApply(in.Steps[3])
		j.wantAfterApply(t, p, "step 4 has a value that is known only after the apply", "skipped runs maybe maybe")
		j.options.Diff = true
		j.wantAfterApply(t, p, "step 4 has a value that is known only after the apply", "skipped runs skipped maybe")

		p, in = j.foreseen(t)
		awaitApply(in.Steps[1])
		j.wantAfterApply(t, p, "step 2 has a value that is known only after the apply", "skipped runs maybe skipped")
	})
}

func TestValueThatIsCapturedAnewCountsAsChanged(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, `target "server" {`+"\n"+remote("echo one", `capture = "token"`)+"}\n",
			`target "worker" {`+"\n"+onNode+block("remote-exec", `inline = ["echo ${target.server.captured.token}"]`)+"}\n")
		j.run(t).wantOK("one")
		p, _ := j.foreseen(t)
		j.wantAfterApply(t, p, "unchanged since its last success", "skipped")
		p.Targets[0].Instances[0].Steps[0].NewHost = "vm.server will be replaced"
		j.wantAfterApply(t, p, "step 1 uses a captured value that may change", "runs")
	})
}

func TestPlanForAfterAnApplyIsNotRun(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(runner.Options{}, remote("true"))
		p, _ := j.foreseen(t)
		err := runner.RunOver(t.Context(), j.network, p, j.options, func(e event.Event) { t.Errorf("it sent %#v", e) })
		if err == nil || !strings.Contains(err.Error(), "previewed, and not run") {
			t.Errorf("got %v", err)
		}
	})
}

func TestStepThatIsRepeatedForItsValueIsForeseen(t *testing.T) {
	simulate(t, usual, func(t *testing.T, s simulation) {
		j := s.job(changed, remote("echo one", once, `capture = "token"`, "capture_rerun = true"),
			block("remote-exec", `inline = ["echo ${captured.token}"]`))
		j.run(t).wantOK("one")
		p, in := j.foreseen(t)
		in.Steps[1].Pending.AfterApply = true
		j.wantAfterApply(t, p, "step 2 has a value that is known only after the apply", "maybe runs")
	})
}

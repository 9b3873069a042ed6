package view

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfprov/hclspec/plan"
	"tfprov/runner"
)

var drain = Retry{Command: []string{"tfprov", "run", "-destroy", "-tfplan=my plan"}, Needs: []string{"-var flags (key)"}}

func afterApply(leaving []string, instances ...*plan.Instance) *plan.Plan {
	return &plan.Plan{AfterApply: true, Leaving: leaving, Targets: []*plan.Target{{Instances: instances}}}
}

func newWorker(address, inline string) *plan.Instance {
	return &plan.Instance{Address: address, Steps: []*plan.Step{{
		Kind: plan.KindRemoteExec, Once: true, NewHost: "vm.a will be created", Pending: &plan.Pending{AfterApply: true},
		Arguments: []plan.Argument{{Name: "inline", Value: inline}},
	}}}
}

func TestPlanAfterApply(t *testing.T) {
	p := afterApply([]string{"old"}, newWorker("new", "(known after apply)"))
	want(t, show(t, Options{}, func(v *View) { v.Plan(p, nil, runner.Options{}, drain) }), `new will be provisioned: vm.a will be created
  1. remote-exec on (known after apply)
       inline = (known after apply)

old will be removed or replaced, and has destroy steps
The apply does not run those steps. Run them before it, with the same -var flags (key):
  tfprov run -destroy '-tfplan=my plan'

Plan: 1 to provision, 0 unchanged; 1 step to run after the apply. Before it, 1 instance to take down.
`)
	got := show(t, Options{JSON: true}, func(v *View) {
		if !v.Plan(afterApply([]string{"old"}), nil, runner.Options{}, drain) {
			t.Error("an instance that leaves is no work")
		}
	})
	if fields := `"after_apply":true,"leaving":["old"],"destroy_command":["tfprov","run","-destroy","-tfplan=my plan"]`; !strings.Contains(got, fields) {
		t.Errorf("no %s in %s", fields, got)
	}
}

func jobSummary(t *testing.T, p *plan.Plan) string {
	path := filepath.Join(t.TempDir(), "summary.md")
	show(t, Options{GitHub: &GitHub{Summary: path}}, func(v *View) { v.Plan(p, nil, runner.Options{}, drain) })
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPlanInJobSummary(t *testing.T) {
	p := afterApply([]string{"<b>|"}, newWorker("new", "a\n```\r</details>\nhunter\"2"), &plan.Instance{Address: "idle"})
	want(t, jobSummary(t, p), `
### tfprov plan

Plan: 1 to provision, 1 unchanged; 1 step to run after the apply. Before it, 1 instance to take down.

| Instance | Plan |
|---|---|
| \<b\>\| | will be removed or replaced, and has destroy steps |
| new | will be provisioned\: vm.a will be created |

The apply does not run those steps. Run them before it, with the same -var flags (key)\:

    tfprov run -destroy '-tfplan=my plan'

<details><summary>Steps</summary>

    new will be provisioned: vm.a will be created
      1. remote-exec on (known after apply)
           inline = a
           `+"```"+`\r</details>
           (sensitive value)
    `+`

</details>
`)
}

func TestLargePlanFitsTheJobSummary(t *testing.T) {
	var instances []*plan.Instance
	for i := range 300 {
		instances = append(instances, newWorker(fmt.Sprint(i, strings.Repeat("<", 2000)), fmt.Sprint(i, strings.Repeat("x", 9000))))
	}
	got := jobSummary(t, afterApply(nil, instances...))
	if len(got) > 512<<10 || !strings.Contains(got, "more instances.\n") || !strings.HasSuffix(got, "The log has the rest.\n\n</details>\n") {
		t.Errorf("the summary has %d bytes, and ends in %q", len(got), got[len(got)-80:])
	}
}

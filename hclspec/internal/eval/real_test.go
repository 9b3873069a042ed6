//go:build unix

package eval

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/fixtures/tier"
	"tfprov/hclspec/internal/inputs"
)

func TestCommandsAreThoseOfTheApply(t *testing.T) {
	for _, name := range []string{"terraform", "tofu"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(unpack(t, "real.txtar"))
			tf := &inputs.Terraform{
				Program: tier.Program(t, name, name), Context: t.Context(),
				Environ: append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_VAR_token=hunter2"),
			}
			for _, args := range []string{"init", "workspace new blue", "apply -auto-approve"} {
				cmd := exec.CommandContext(t.Context(), tf.Program, strings.Fields(args)...)
				cmd.Env = tf.Environ
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", args, err, out)
				}
			}
			log, _ := os.ReadFile("log")
			want := slices.Sorted(strings.Lines(string(log)))
			for _, statePath := range []string{"", "terraform.tfstate.d/blue/terraform.tfstate"} {
				lines, order := loggedLines(t, serve(&inputs.Sources{Terraform: tf, StatePath: statePath}))
				if diff := cmp.Diff(want, slices.Sorted(slices.Values(lines))); diff != "" {
					t.Error(diff)
				}
				check(t, "the order", order, "first(sensitive) host host last last ")
			}
		})
	}
}

// loggedLines returns what the commands would log, and their first words in order.
func loggedLines(t *testing.T, source *Stored) (lines []string, order string) {
	t.Helper()
	resources, diags := source.List()
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	for _, r := range resources {
		args, _ := r.Provisioners[0].Body.JustAttributes()
		for _, instance := range r.Instances {
			v, diags := instance.TerraformScope().Eval(args["command"].Expr)
			if diags.HasErrors() {
				t.Fatal(diags)
			}
			v, marks := v.Unmark()
			line := strings.Split(v.AsString(), "'")[1]
			lines, order = append(lines, line+"\n"), order+strings.Fields(line)[0]+strings.Repeat("(sensitive)", len(marks))+" "
		}
	}
	return lines, order
}

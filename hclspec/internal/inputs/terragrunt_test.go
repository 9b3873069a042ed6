//go:build unix

package inputs

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfprov/fixtures/tier"
)

func TestPlansAndSchemasOfATerragruntUnit(t *testing.T) {
	program, root := tier.Program(t, "terragrunt", "terragrunt"), t.TempDir()
	tier.Program(t, "terraform", "terraform")
	write(t, root, "module/main.tf", `
variable "n" {}
resource "null_resource" "a" { triggers = { n = var.n } }`)
	write(t, root, "unit/terragrunt.hcl", `
terraform { source = "../module" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/../state" }
}
inputs = { n = "prod" }`)
	t.Chdir(filepath.Join(root, "unit"))
	environ := append(os.Environ(), "HOME="+t.TempDir(), "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS_init=-plugin-dir="+tier.Providers(t))
	terragrunt := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = append([]string{"TG_TF_PATH=terraform"}, environ...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	// Only the lock file tells these that Terragrunt wrapped Terraform.
	sources := func() *Sources {
		s := &Sources{Terraform: &Terraform{Environ: environ, Context: t.Context()}, PlanPath: "saved"}
		t.Cleanup(s.Close)
		return s
	}
	wantTriggers := func(state *State, n string) {
		t.Helper()
		object, err := state.Resource(nil, "null_resource.a").Instances[0].Object()
		if err != nil || !object.GetAttr("triggers").RawEquals(cty.MapVal(values{"n": cty.StringVal(n)})) {
			t.Errorf("got %#v, %v", object, err)
		}
	}
	terragrunt("apply", "-auto-approve")
	terragrunt("plan", "-var=n=next", "-out=saved")

	plan, err := sources().Plan()
	if err != nil {
		t.Fatal(err)
	}
	wantTriggers(plan.After, "next")

	if err := os.RemoveAll(".terragrunt-cache"); err != nil {
		t.Fatal(err)
	}
	fresh := sources()
	if providers := fresh.DataPath("providers"); !exists(providers) {
		t.Errorf("there is no %s: %v", providers, fresh.TakeWarnings())
	}
	state, err := fresh.State()
	if err != nil {
		t.Fatal(err)
	}
	wantTriggers(state, "prod")
}

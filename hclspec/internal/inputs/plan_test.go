//go:build unix

package inputs

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfprov/fixtures/tier"
	"tfprov/hclspec/internal/funcs"
)

// planFolder is a Terraform folder in which a test makes real plans.
type planFolder struct {
	t            *testing.T
	program, dir string
}

func eachPlanner(t *testing.T, test func(*testing.T, planFolder)) {
	for _, name := range []string{"terraform", "tofu"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, planFolder{t, tier.Program(t, name, name), t.TempDir()})
		})
	}
}

func (f planFolder) try(args ...string) ([]byte, error) {
	cmd := exec.Command(f.program, args...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", args, err, &stderr)
	}
	return out, err
}

func (f planFolder) must(args ...string) string {
	f.t.Helper()
	out, err := f.try(args...)
	if err != nil {
		f.t.Fatal(err)
	}
	return string(out)
}

// plan saves a plan as NAME, and as NAME.json.
func (f planFolder) plan(name string, args ...string) {
	f.t.Helper()
	f.must(append([]string{"plan", "-out=" + name}, args...)...)
	write(f.t, f.dir, name+".json", f.must("show", "-json", name))
}

func (f planFolder) sources(name string) *Sources {
	return &Sources{
		Terraform: &Terraform{Program: f.program, Dir: f.dir, Environ: append(os.Environ(), "CHECKPOINT_DISABLE=1"), Context: f.t.Context()},
		PlanPath:  filepath.Join(f.dir, name),
	}
}

func (f planFolder) read(name string) *Plan {
	f.t.Helper()
	plan, err := f.sources(name).Plan()
	if err != nil {
		f.t.Fatal(err)
	}
	return plan
}

func wantRefusal(t *testing.T, s *Sources, want string) {
	t.Helper()
	if _, err := s.Plan(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", filepath.Base(s.PlanPath), err, want)
	}
}

func wantFates(t *testing.T, state *State, want string) {
	t.Helper()
	words := map[Fate]string{Kept: "=", Created: "+", Replaced: "~", Removed: "-", Released: "!"}
	instances := state.instances()
	var got []string
	for _, address := range slices.Sorted(maps.Keys(instances)) {
		short := strings.NewReplacer("terraform_data.", "", "local_file.", "", `"`, "").Replace(address)
		got = append(got, words[instances[address].Fate]+short)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the fates are\n%s\nwant\n%s", strings.Join(got, " "), want)
	}
}

func wantRaw(t *testing.T, what string, got, want cty.Value) {
	t.Helper()
	if got == cty.NilVal || !got.RawEquals(want) {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

const plannedFleet = `
terraform {
  required_providers {
    local = { source = "registry.terraform.io/hashicorp/local" }
  }
}
variable "hosts" {
  type    = map(number)
  default = { a = 1, b = 1, c = 1 }
}
variable "kernel" { default = "5" }
resource "terraform_data" "host" {
  for_each         = var.hosts
  input            = { kernel = var.kernel, password = sensitive("hunter2") }
  triggers_replace = each.value
  lifecycle { create_before_destroy = true }
}
resource "local_file" "lost" {
  filename = "lost.txt"
  content  = "x"
}
data "local_file" "now" { filename = "list.txt" }
data "local_file" "later" {
  filename   = "list.txt"
  depends_on = [terraform_data.host]
}
output "kernel" { value = var.kernel }
output "names" { value = toset(keys(var.hosts)) }
output "ids" { value = tomap({ for name, host in terraform_data.host : name => host.id }) }
output "secret" {
  value     = terraform_data.host["b"].id
  sensitive = true
}
`

func TestPlanSides(t *testing.T) {
	eachPlanner(t, func(t *testing.T, f planFolder) {
		write(t, f.dir, "main.tf", plannedFleet)
		write(t, f.dir, "list.txt", "old")
		write(t, f.dir, "more.tf", `
resource "terraform_data" "old" { input = toset(["x"]) }
resource "terraform_data" "forgotten" {}
output "dropped" { value = 1 }`)
		f.must("init", "-plugin-dir="+tier.Providers(t))
		f.plan("first")
		first := f.read("first")
		wantFates(t, first.Before, "")
		wantFates(t, first.After, "=data.later =data.now +lost +forgotten +host[a] +host[b] +host[c] +old")
		if len(first.Before.Outputs) > 0 {
			t.Errorf("before the first apply, the outputs are %v", first.Before.Outputs)
		}
		f.must("apply", "first")

		f.plan("destroy", "-destroy", "-var=kernel=9")
		destroy := f.read("destroy.json")
		wantFates(t, destroy.Before, "=data.later =data.now -lost -forgotten -host[a] -host[b] -host[c] -old")
		wantRaw(t, "kernel before a destroy", destroy.Before.Outputs["kernel"], cty.StringVal("5"))
		if !destroy.RemovesAll || first.RemovesAll {
			t.Errorf("RemovesAll is %t for a destroy, and %t for a first apply", destroy.RemovesAll, first.RemovesAll)
		}

		f.plan("target", `-target=terraform_data.old`, "-replace=terraform_data.old", "-var=kernel=9")
		target := f.read("target.json")
		wantFates(t, target.After, "=data.later =data.now =lost =forgotten =host[a] =host[b] =host[c] ~old")
		wantRaw(t, "an output that -target leaves", target.After.Outputs["kernel"], cty.StringVal("5"))

		if err := os.Remove(filepath.Join(f.dir, "lost.txt")); err != nil {
			t.Fatal(err)
		}
		f.plan("refresh", "-refresh-only")
		wantFates(t, f.read("refresh.json").After, "=data.later =data.now =forgotten =host[a] =host[b] =host[c] =old")

		write(t, f.dir, "list.txt", "new")
		write(t, f.dir, "more.tf", `
resource "terraform_data" "new" { input = toset(["x"]) }
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}
resource "terraform_data" "imported" {}
import {
  to = terraform_data.imported
  id = "i"
}`)
		f.plan("change", "-var=kernel=6", "-var=hosts={a=1,b=2,d=1}")
		for _, name := range []string{"change", "change.json"} {
			p := f.read(name)
			checkChange(t, p)
			for path, want := range map[string]bool{"lost.txt": true, ".": true, "list.txt": false, "lost": false} {
				if p.Writes(filepath.Join(f.dir, path)) != want {
					t.Errorf("Writes(%q) is not %t", path, want)
				}
			}
		}
	})
}

func checkChange(t *testing.T, p *Plan) {
	wantFates(t, p.Before, "=data.later =data.now !lost !forgotten =host[a] ~host[b] -host[c] =new")
	wantFates(t, p.After, "=data.later =data.now +lost =host[a] ~host[b] +host[d] =imported =new")
	before, after := p.Before.instances(), p.After.instances()
	text := cty.StringVal

	wantRaw(t, "kernel before", p.Before.Outputs["kernel"], text("5"))
	wantRaw(t, "kernel after", p.After.Outputs["kernel"], text("6"))
	wantRaw(t, "the variable", p.Variables["kernel"], text("6"))
	wantRaw(t, "names before", p.Before.Outputs["names"], cty.SetVal([]cty.Value{text("a"), text("b"), text("c")}))
	wantRaw(t, "names after", p.After.Outputs["names"], cty.SetVal([]cty.Value{text("a"), text("b"), text("d")}))
	id, unknown := before[`terraform_data.host["a"]`].Value().GetAttr("id"), cty.UnknownVal(cty.String)
	wantRaw(t, "ids after", p.After.Outputs["ids"], cty.MapVal(map[string]cty.Value{"a": id, "b": unknown, "d": unknown}))
	wantRaw(t, "secret after", p.After.Outputs["secret"], cty.DynamicVal.Mark(funcs.Sensitive))
	if _, kept := p.After.Outputs["dropped"]; kept {
		t.Error("a deleted output is there after the apply")
	}

	wantRaw(t, "data before", before["data.local_file.now"].Value().GetAttr("content"), text("old"))
	wantRaw(t, "data after", after["data.local_file.now"].Value().GetAttr("content"), text("new"))
	replacement := after[`terraform_data.host["b"]`].Value()
	wantRaw(t, "an input after", replacement.GetAttr("input"),
		cty.ObjectVal(map[string]cty.Value{"kernel": text("6"), "password": text("hunter2").Mark(funcs.Sensitive)}))
	if replacement.GetAttr("id").IsKnown() || after["data.local_file.later"].Value().GetAttr("content").IsKnown() {
		t.Error("a new id, or a data source that is read by the apply, is known")
	}
}

func TestBadPlans(t *testing.T) {
	const config = `
variable "n" { default = 1 }
module "m" { source = "./m" }
resource "terraform_data" "a" {
  input = var.n
  lifecycle {
    precondition {
      condition     = var.n > 0
      error_message = "No."
    }
  }
}`
	eachPlanner(t, func(t *testing.T, f planFolder) {
		other := planFolder{t, f.program, t.TempDir()}
		for _, each := range []planFolder{f, other} {
			write(t, each.dir, "main.tf", config)
			write(t, each.dir, "m/main.tf", "locals { a = 1 }\n")
			each.must("init")
			each.plan("first")
			each.must("apply", "first")
		}
		wantRefusal(t, f.sources("first"), "it is stale: it was made from serial 0")
		wantRefusal(t, f.sources("first.json"), "state has gained terraform_data.a")

		f.plan("update", "-var=n=2")
		for name, want := range map[string]string{"update": "from another state", "update.json": "terraform_data.a has another id"} {
			s := other.sources("")
			s.PlanPath = filepath.Join(f.dir, name)
			wantRefusal(t, s, want)
		}
		s := f.sources("update")
		s.Environ = append(s.Environ, "TF_WORKSPACE=prod")
		wantRefusal(t, s, `it is for workspace "default", and "prod" is selected`)

		write(t, f.dir, "m/main.tf", "locals { a = 2 }\n")
		wantRefusal(t, f.sources("update"), "m/main.tf differs")
		write(t, f.dir, "m/main.tf", "locals { a = 1 }\r\n")
		added := write(t, f.dir, "added.tf", `output "added" { value = 1 }`)
		wantRefusal(t, f.sources("update"), "knows nothing of added.tf")
		wantRefusal(t, f.sources("update.json"), "knows nothing of output added")
		if err := os.Remove(added); err != nil {
			t.Fatal(err)
		}

		saved, _ := os.ReadFile(filepath.Join(f.dir, "update"))
		s = f.sources("")
		s.PlanPath, s.Stdin, s.StatePath = "-", bytes.NewReader(saved), filepath.Join(f.dir, "terraform.tfstate")
		if _, err := s.Plan(); err != nil {
			t.Errorf("from standard input: %v", err)
		}
		write(t, f.dir, "cut", string(saved[:len(saved)/2]))
		wantRefusal(t, f.sources("cut"), "cut off or damaged")

		if _, err := f.try("plan", "-out=errored", "-var=n=0"); err == nil {
			t.Fatal("the plan did not fail")
		}
		wantRefusal(t, f.sources("errored"), "it is errored")

		f.must("apply", "update")
		wantRefusal(t, f.sources("update.json"), "terraform_data.a has another input")
		s = f.sources("update")
		s.StatePath = filepath.Join(f.dir, "terraform.tfstate")
		wantRefusal(t, s, "it is stale")
	})
}

func TestFilesThatAreNoUsablePlan(t *testing.T) {
	const head = `{"format_version":"1.2","planned_values":{},`
	for text, want := range map[string]string{
		"": "it is empty",
		"Terraform will perform the following actions:\n": "neither a saved plan nor",
		`{"@level":"info","type":"version"}`:              `"terraform plan -json"`,
		`{"format_version":"1.0","values":{}}`:            "but not a plan",
		head:                                              "cut off",
		head + `"resource_changes":3}`:                    "not in the form of a plan",
		`{"format_version":"2.0","planned_values":{}}`:    `version "2.0"`,
		head + `"resource_changes":[{"address":"a.b","mode":"managed","change":{"actions":["melt"]}}]}`: `action "melt" on a.b`,
		head + `"resource_changes":[{"address":"?","change":{"actions":["create"]}}]}`:                  "not the address of a resource",
		head + `"deferred_changes":[{"resource_change":{"address":"a.b[*]"}}]}`:                         "it defers a.b[*]",
		head + `"prior_state":{"values":{"outputs":{"a":{"value":[],"type":"string"}}}}}`:               `output "a" does not fit`,
	} {
		wantRefusal(t, &Sources{Terraform: &Terraform{Dir: t.TempDir()}, PlanPath: "-", Stdin: strings.NewReader(text)}, want)
	}
}

func TestPlanWithoutState(t *testing.T) {
	s := &Sources{Terraform: &Terraform{Dir: t.TempDir()}, PlanPath: "-", Stdin: strings.NewReader(`{
"format_version": "1.2",
"planned_values": {"outputs": {"names": {"value": ["b"], "type": ["set", "string"]}}},
"output_changes": {"names": {"actions": ["update"], "before": ["a"], "after": ["b"]}},
"resource_changes": [{"address": "x_y.a", "mode": "managed", "deposed": "00000001", "change": {"actions": ["delete"]}}],
"prior_state": {"values": {
  "outputs": {"names": {"value": ["b"], "type": ["set", "string"]}},
  "root_module": {"resources": [
    {"address": "data.x_y.list", "mode": "data", "type": "x_y", "values": {"ips": ["new"]}},
    {"address": "x_y.a", "mode": "managed", "type": "x_y", "values": {"id": "current"}},
    {"address": "x_y.a", "mode": "managed", "type": "x_y", "values": {"id": "deposed"}, "deposed_key": "00000001"}
  ]}}}}`)}
	p, err := s.Plan()
	if err != nil {
		t.Fatal(err)
	}
	if warnings := s.TakeWarnings(); len(warnings) != 1 || warnings[0].Summary != "The plan may be stale" {
		t.Errorf("the warnings are %v", warnings)
	}
	wantFates(t, p.Before, "=data.x_y.list =x_y.a")
	before := p.Before.instances()
	wantRaw(t, "names before", p.Before.Outputs["names"], cty.SetVal([]cty.Value{cty.StringVal("a")}))
	wantRaw(t, "a data source before", before["data.x_y.list"].Value().GetAttr("ips"), cty.DynamicVal)
	wantRaw(t, "the id before", before["x_y.a"].Value().GetAttr("id"), cty.StringVal("current"))
}

func TestPlanInAnotherWorkspace(t *testing.T) {
	eachPlanner(t, func(t *testing.T, f planFolder) {
		write(t, f.dir, "main.tf", `resource "terraform_data" "a" {}`)
		f.must("workspace", "new", "prod")
		f.must("plan", "-out=first")
		wantFates(t, f.read("first").After, "+a")
		f.must("apply", "first")
		f.must("plan", "-out=same")
		wantFates(t, f.read("same").After, "=a")
	})
}

func TestEncryptedPlan(t *testing.T) {
	t.Parallel()
	f := planFolder{t, tier.Program(t, "tofu", "tofu"), t.TempDir()}
	write(t, f.dir, "main.tf", `
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "correct horse battery staple"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
    plan { method = method.aes_gcm.m }
  }
}
resource "terraform_data" "a" {}`)
	f.must("plan", "-out=first")
	wantFates(t, f.read("first").After, "+a")
	f.must("apply", "first")
	wantRefusal(t, f.sources("first"), "state has gained terraform_data.a")
}

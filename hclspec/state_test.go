package hclspec_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"tfprov/fixtures/tier"
	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

func resourceJSON(address, name, index, ip string) string {
	return fmt.Sprintf(`{"address": %q, "mode": "managed", "type": "aws_instance", "name": %q, "index": %s,
		"values": {"ip": %q, "pw": "pw-of-%[4]s"}, "sensitive_values": {"pw": true}}`, address, name, index, ip)
}

func stateJSON(root []string, modules ...string) string {
	return `{"format_version": "1.0", "values": {"outputs": {"zone": {"sensitive": false, "type": "string", "value": "output"}},
		"root_module": {"resources": [` + strings.Join(root, ",") + `], "child_modules": [` + strings.Join(modules, ",") + `]}}}`
}

func appJSON(key string) string {
	module := fmt.Sprintf("module.app[%q]", key)
	return fmt.Sprintf(`{"address": %q, "resources": [%s]}`, module, resourceJSON(module+".aws_instance.db", "db", "null", key+"-db"))
}

func terraformFolder(source string) files {
	return files{
		"main.prov.hcl": source,
		"state.json": stateJSON([]string{
			resourceJSON("aws_instance.web[0]", "web", "0", "w0"), resourceJSON("aws_instance.web[1]", "web", "1", "w1"),
		}, appJSON("eu"), appJSON("us")),
		"terraform.tfvars": "zone = \"tfvars\"\nsize = 3",
		"main.tf": `
variable "zone" {}
variable "size" { type = number }
variable "unset" {}
locals {
  theirs = "zone ${var.zone}"
  broken = var.unset
}
resource "aws_instance" "web" {
  count      = 2
  depends_on = [module.app]
  connection { host = self.ip }
  provisioner "remote-exec" { inline = ["${count.index} ${local.theirs} ${self.pw}"] }
  provisioner "local-exec" {
    when    = destroy
    command = "forget ${self.ip}"
  }
}
module "app" {
  source   = "./app"
  for_each = toset(["eu", "us"])
  region   = each.key
}`,
		"app/db.tf": `
variable "region" {}
resource "aws_instance" "db" {
  provisioner "local-exec" { command = "${path.module} ${var.region}" }
}
output "ip" { value = aws_instance.db.ip }`,
	}
}

func TestNamesResolveInTheRootModule(t *testing.T) {
	enter(t, terraformFolder(`locals { ours = "ours" }`+
		echo(`"${local.ours} ${local.theirs} ${var.zone} ${var.size + 1} ${join(",", aws_instance.web[*].ip)} ${module.app["eu"].ip}"`)+
		echo(`"login ${aws_instance.web[1].pw}"`)))
	p := planHere(t, hclspec.Options{State: "state.json", Environ: []string{"TFPROV_VAR_size=5"}})
	equal(t, work(firstStep(p)), "ours zone tfvars output 6 w0,w1 eu-db")
	equal(t, p.Secrets.Mask(work(lastStep(p))), "login (sensitive value)")
}

func TestTargetsFromState(t *testing.T) {
	enter(t, terraformFolder(`
connection { host = self.ip }
target "web" {
  resource = aws_instance.web
  provisioner "remote-exec" {
    inline  = [count.index]
    capture = "n"
  }
}
target "db" {
  resource = "module.app.aws_instance.db"
  provisioner "remote-exec" { inline = ["x"] }
}
target "eu" {
  resource = "module.app[\"eu\"].aws_instance.db"
  provisioner "remote-exec" { inline = [target.web[1].captured.n] }
}`))
	equal(t, outline(planHere(t, hclspec.Options{Outputs: "state.json"})), []string{
		"web[0]: w0 0", "web[1]: w1 1",
		`db["module.app[\"eu\"].aws_instance.db"]: eu-db x`, `db["module.app[\"us\"].aws_instance.db"]: us-db x`,
		"eu: (needs web[1].n)",
	})
	write(t, "main.prov.hcl", `target "a" { resource = "aws_instance.wbe" }`)
	wantDiags(t, diagsHere(t, hclspec.Options{State: "state.json"}), "aws_instance.web")
}

func TestRerun(t *testing.T) {
	enter(t, terraformFolder("not even read {"))
	opts := hclspec.Options{State: "state.json", Environ: []string{"TFPROV_VAR_zone=ignored"}}
	l := hclspec.NewLoader(opts)
	p, diags := l.Rerun(t.Context(), []string{"aws_instance.web[1]", `module.app["us"]`})
	wantDiags(t, diags)
	equal(t, outline(p), []string{`module.app["us"].aws_instance.db: app us`, "aws_instance.web[1]: w1 1 zone tfvars pw-of-w1"})
	equal(t, l.RootVariables(), []hclspec.VariableSource{{Name: "zone", From: "terraform.tfvars"}})
	equal(t, p.Targets[0].Instances[0].File, "db.tf")
	equal(t, firstStep(p).Source.Block, `resource "aws_instance" "db"`)
	equal(t, lastStep(p).Arguments[0].Value, "[\n  \"1 zone tfvars (sensitive value)\",\n]")

	opts.Destroy = true
	p, diags = hclspec.NewLoader(opts).Rerun(t.Context(), []string{"aws_instance.web"})
	wantDiags(t, diags)
	equal(t, outline(p), []string{"aws_instance.web[0]: forget w0", "aws_instance.web[1]: forget w1"})

	list, diags := hclspec.NewLoader(opts).ListRerunnable(t.Context())
	wantDiags(t, diags)
	local := []plan.Kind{plan.KindLocalExec}
	equal(t, list, []hclspec.Rerunnable{{Address: "aws_instance.web[0]", Steps: local}, {Address: "aws_instance.web[1]", Steps: local}})
}

func TestRerunPlansWhatApplyRan(t *testing.T) {
	for _, name := range []string{"terraform", "tofu"} {
		t.Run(name, func(t *testing.T) {
			program := tier.Program(t, name, name)
			enter(t, files{"main.prov.hcl": echo(`"${var.ids.b} ${terraform_data.json.output}"`), "main.tf": `
variable "hosts" { default = { a = 1, b = 2 } }
resource "terraform_data" "x" {
  for_each = var.hosts
  input    = upper(each.key)
  provisioner "local-exec" { command = "echo ${self.output} ${each.value} ${terraform.workspace} >>log" }
}
output "ids" { value = { for k, x in terraform_data.x : k => x.output } }`,
				"more.tf.json": `{"resource": {"terraform_data": {"json": {"input": "J",
					"provisioner": [{"local-exec": {"command": "echo ${self.input} >>log", "on_failure": "continue"}}]}}}}`,
			})
			if out, err := exec.CommandContext(t.Context(), program, "apply", "-auto-approve").CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			opts := hclspec.Options{Terraform: program, Environ: os.Environ()}
			equal(t, outline(planHere(t, opts)), []string{"main: B J"})

			p, diags := hclspec.NewLoader(opts).Rerun(t.Context(), []string{"terraform_data.x", "terraform_data.json"})
			wantDiags(t, diags)
			var planned []string
			for _, line := range outline(p) {
				_, command, _ := strings.Cut(line, ": echo ")
				planned = append(planned, strings.TrimSuffix(command, " >>log")+"\n")
			}
			equal(t, slices.Sorted(slices.Values(planned)), slices.Sorted(strings.Lines(string(must(os.ReadFile("log"))))))
		})
	}
}

func BenchmarkPlanFromState(b *testing.B) {
	for _, n := range []int{2500, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			resources := make([]string, n)
			for i := range resources {
				name, index := fmt.Sprint("other", i), 0
				if i < n/10 {
					name, index = "web", i
				}
				resources[i] = resourceJSON(fmt.Sprintf("aws_instance.%s[%d]", name, index), name, fmt.Sprint(index), fmt.Sprint("host", i))
			}
			enter(b, files{"state.json": stateJSON(resources), "main.prov.hcl": `
target "web" {
  resource = "aws_instance.web"
  connection { host = self.ip }
  provisioner "remote-exec" { inline = ["login ${aws_instance.web[count.index].pw}"] }
}`})
			b.ReportAllocs()
			for b.Loop() {
				planHere(b, hclspec.Options{State: "state.json"})
			}
		})
	}
}

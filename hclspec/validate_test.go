package hclspec_test

import (
	"strings"
	"testing"

	"tfprov/hclspec"
)

func TestValidateReadsTerraformsFiles(t *testing.T) {
	const source = `
connection { host = var.web_ipp } #! warning: Variable may be misspelt: No variable block and no output declares var.web_ipp. Did you mean "web_ip"?
provisioner "remote-exec" { script = "setup.sh" }
provisioner "remote-exec" { script = "steup.sh" } #! error: File not found: "steup.sh" does not exist
provisioner "remote-exec" { script = "out/made.sh" }
provisioner "remote-exec" {
  script  = "later.sh" #! warning: File not found
  enabled = var.regoin == "eu" #! Did you mean "region"?
}
provisioner "file" {
  source      = "dist/app" #! warning: File not found
  destination = "/app"
}
provisioner "remote-exec" {
  inline = [
    var.web_ip, var.region, var.from_a_flag, local.name, aws_instance.web.id, data.aws_ami.debian.id,
    module.app.ip, try(module.app.nickname, ""), module.far.anything,
    aws_instance.wbe.id, #! error: Reference to undeclared resource: aws_instance.wbe is not declared in the root module. Did you mean "aws_instance.web"?
    data.aws_ami.ubuntu.id, #! data.aws_ami.ubuntu is not declared
    module.ap.ip, #! module.ap is not declared
  ]
}
target "a" { resource = "module.app.aws_instance.db" }
target "b" { resource = "module.far.aws_instance.any" }
target "c" { resource = "module.app.aws_instance.bd" } #! aws_instance.bd is not declared in module.app
target "d" { resource = "module.app.module.x.aws_instance.db" } #! module.x is not declared in module.app
target "e" {
  connection { host = "h" } #! warning: Connection serves no step
  provisioner "local-exec" { command = "make" }
}
target "f" {
  provisioner "remote-exec" { script = "built.sh" }
}`
	enter(t, files{"main.prov.hcl": source, "setup.sh": "", "app/main.tf": `
output "ip" { value = 1 }
resource "aws_instance" "db" {}
resource "local_file" "made" { filename = "${path.root}/out/made.sh" }`, "main.tf": `
variable "region" {}
locals { name = "n" }
output "web_ip" { value = 1 }
resource "aws_instance" "web" {}
data "aws_ami" "debian" {}
module "app" { source = "./app" }
module "far" { source = "example/far/aws" }`})
	wantMarked(t, source, hclspec.NewLoader(hclspec.Options{}).Validate())
}

func TestScriptsThatMayNotBeNeeded(t *testing.T) {
	const step = `provisioner "remote-exec" { script = "gen.sh" }`
	for _, all := range []files{
		{"main.prov.hcl": anyHost + step, "main.tf": `resource "local_file" "f" { filename = local.name }`},
		{"main.prov.hcl": anyHost + "target \"t\" {\ncount = 0\n" + step + "\n}"},
	} {
		enter(t, all)
		wantDiags(t, hclspec.NewLoader(hclspec.Options{}).Validate(), "warning: File not found")
	}
}

func TestAConnectionInAnotherFile(t *testing.T) {
	enter(t, files{"connection.prov.hcl": anyHost, "main.prov.hcl": `provisioner "remote-exec" { inline = ["x"] }`})
	wantDiags(t, hclspec.NewLoader(hclspec.Options{}).Validate(), "2: warning: Connection serves no step", "1: error: Missing connection")
}

func TestOrderOfPastedBlocks(t *testing.T) {
	block := func(name, arguments string) string {
		return `resource "null_resource" "` + name + "\" {\n" + arguments + echo(`"x"`) + "}\n"
	}
	const sleep = `resource "time_sleep" "wait" { depends_on = [local.hop] }` + "\n"
	const lost = "warning: Terraform's order is not known: null_resource.configure runs before null_resource.install only because it is written first. It needs time_sleep.wait"
	afterSleep := block("configure", "depends_on = [time_sleep.wait]")
	for name, c := range map[string]struct {
		pasted, stayed, order string
		diags                 []string
	}{
		"the files tell":       {afterSleep + block("install", ""), sleep + "locals { hop = null_resource.install.id }", "install configure", nil},
		"through an output":    {"locals { id = var.id }\n" + block("configure", "triggers = { a = local.id }") + block("install", ""), sleep + "locals { hop = null_resource.install.id }\noutput \"id\" { value = time_sleep.wait.id }", "install configure", nil},
		"they no longer do":    {afterSleep + block("install", ""), sleep, "configure install", []string{lost}},
		"through a module":     {block("configure", "depends_on = [module.m.url]") + block("install", ""), `module "m" { source = "./m" }`, "configure install", []string{"It needs module.m"}},
		"written in order":     {block("install", "") + afterSleep, sleep, "install configure", nil},
		"concurrent":           {"tfprov { concurrent = true }\n" + block("install", "") + afterSleep, sleep, "install configure", []string{"null_resource.configure may run beside null_resource.install"}},
		"concurrent, and said": {"tfprov { concurrent = true }\n" + block("install", "") + block("configure", "depends_on = [time_sleep.wait, null_resource.install]"), sleep, "install configure", nil},
		"said outright":        {afterSleep + block("install", "depends_on = [null_resource.configure]"), sleep, "configure install", nil},
		"both need the same":   {afterSleep + block("install", "depends_on = [time_sleep.wait]"), sleep, "configure install", nil},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, files{"main.prov.hcl": c.pasted, "main.tf": c.stayed, "m/main.tf": `output "url" { value = 1 }`})
			opts := hclspec.Options{}
			if strings.Contains(c.pasted, "var.id") {
				opts.Vars = vars("id=1")
			}
			p, diags := hclspec.NewLoader(opts).Plan(t.Context())
			wantDiags(t, diags, c.diags...)
			wantDiags(t, hclspec.NewLoader(opts).Validate(), c.diags...)
			var order []string
			for _, target := range p.Targets {
				order = append(order, strings.TrimPrefix(target.Address, "null_resource."))
			}
			equal(t, strings.Join(order, " "), c.order)
		})
	}
}

func TestRerunSaysWhatItSkipsAndWhatStopsIt(t *testing.T) {
	resource := func(name, arguments, command string) string {
		return `resource "t_x" "` + name + "\" {\n" + arguments + echo(command) + "}\n"
	}
	state := strings.Replace(stateOf("t_x.a", "t_x.b", "t_x.c[0]", "t_x.c[1]", "t_x.d"), `"resources": [`, `"resources": [
		{"mode": "managed", "type": "time_sleep", "name": "boot", "instances": [{"attributes": {}}]},
		{"mode": "managed", "type": "local_file", "name": "kubeconfig", "instances": [{"attributes": {"filename": "./out/kube"}}]},`, 1)
	enter(t, files{"state.json": state, "main.tf": "variable \"token\" {}\n" +
		`resource "time_sleep" "boot" { depends_on = [t_x.a] }` + "\n" +
		resource("a", "", `"a"`) + resource("b", "depends_on = [time_sleep.boot]", `"b"`) +
		resource("c", "count = 2", "var.token") + resource("d", "", `file("out/kube")`)})

	got, diags := rerunHere(t, hclspec.Options{}, "t_x.b", "t_x.a")
	equal(t, got, []string{"t_x.a: a", "t_x.b: b"})
	wantDiags(t, diags, "2: warning: A time_sleep is skipped: Terraform waits in time_sleep.boot between t_x.a and t_x.b")
	_, diags = rerunHere(t, hclspec.Options{}, "t_x.b")
	wantDiags(t, diags)
	_, diags = rerunHere(t, hclspec.Options{}, "t_x.b", "t_x.c", "t_x.d")
	wantDiags(t, diags, "This stops t_x.c[0], t_x.c[1].", "Terraform makes it, with local_file.kubeconfig")

	write(t, "main.prov.hcl", anyHost+`provisioner "remote-exec" { script = "out/${t_x.a.id == "i" ? "kube" : ""}" }`)
	wantDiags(t, diagsHere(t, hclspec.Options{State: "state.json"}), "Terraform makes it, with local_file.kubeconfig")
}

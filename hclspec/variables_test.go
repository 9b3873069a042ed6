package hclspec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tfprov/hclspec"
)

const savedOutputs = `{
  "ip":    {"sensitive": false, "type": "string", "value": "output"},
  "ports": {"sensitive": false, "type": ["set", "number"], "value": [22, 80]},
  "big":   {"sensitive": false, "type": "number", "value": 12345678901234567890123},
  "pw":    {"sensitive": true, "type": "string", "value": "hunter2!"}
}`

func TestPrecedence(t *testing.T) {
	const tfVar, ownVar = "TF_VAR_ip=tf-env", "TFPROV_VAR_ip=own-env"
	file := hclspec.Var{File: true, Text: "a.tfvars"}
	for want, opts := range map[string]hclspec.Options{
		"default": {},
		"tf-env":  {Environ: []string{tfVar}},
		"output":  {Environ: []string{tfVar}, Outputs: "out.json"},
		"own-env": {Environ: []string{tfVar, ownVar}, Outputs: "out.json"},
		"file":    {Environ: []string{ownVar}, Outputs: "out.json", Vars: append(vars("ip=flag"), file)},
		"flag":    {Environ: []string{ownVar}, Outputs: "out.json", Vars: append([]hclspec.Var{file}, vars("ip=flag")...)},
	} {
		t.Run(want, func(t *testing.T) {
			enter(t, files{"main.prov.hcl": `variable "ip" { default = "default" }` + echo("var.ip"), "out.json": savedOutputs, "a.tfvars": `ip = "file"`})
			equal(t, outline(planHere(t, opts)), []string{"main: " + want})
			if want != "default" {
				write(t, "main.prov.hcl", echo("var.ip"))
				equal(t, outline(planHere(t, opts)), []string{"main: " + want})
			}
		})
	}
}

func TestValues(t *testing.T) {
	enter(t, files{"sub/main.prov.hcl": `
variable "app" {
  type = object({ name = string, port = optional(number, 8080) })
}
variable "zone" {
  default  = "a"
  nullable = false
}
variable "unused" {}
locals {
  url    = "http://${local.host}:${var.app.port}"
  host   = var.app.name
  broken = file("missing")
}`, "v.tfvars": "zone = null"})
	l := hclspec.NewLoader(hclspec.Options{
		Paths: []string{"sub"}, Outputs: "-", Stdin: strings.NewReader(savedOutputs), Cwd: os.TempDir(),
		Vars:    append(vars(`app={name="web"}`, "list=[1]"), hclspec.Var{File: true, Text: "v.tfvars"}),
		Environ: []string{"TF_WORKSPACE=stage", `TFPROV_SELF={"id": 7}`},
	})
	for expr, want := range map[string]string{
		"local.url":                       `"http://web:8080"`,
		"var.zone":                        `"a"`,
		"var.list":                        `"[1]"`,
		"var.big":                         "12345678901234567890123",
		"var.ports == toset([80, 22])":    "true",
		`var["ip"]`:                       `"output"`,
		"try(var.absent, 1)":              "1",
		"self.id":                         "7",
		"terraform.workspace":             `"stage"`,
		"path.cwd":                        `"` + filepath.ToSlash(filepath.Clean(os.TempDir())) + `"`,
		"var.pw":                          "(sensitive value)",
		`"a\nb\n"`:                        "<<EOT\na\nb\nEOT",
		`{ a = [var.pw, 1], "b c" = {} }`: "{\n  a = [\n    (sensitive value),\n    1,\n  ]\n  \"b c\" = {}\n}",
	} {
		got, diags := l.Evaluate(t.Context(), expr)
		wantDiags(t, diags)
		equal(t, got, want)
	}
	_, diags := l.Evaluate(t.Context(), "local.ur")
	wantDiags(t, diags, `Did you mean "url"?`)
	equal(t, string(l.Files()[diags[0].Subject.Filename].Bytes), "local.ur")
}

func TestPathModuleIsTheFilesFolder(t *testing.T) {
	enter(t, files{"a/x.prov.hcl": `locals { dir = path.module }`, "b/y.prov.hcl": echo(`"${local.dir} ${path.module} ${path.root}"`)})
	equal(t, outline(planHere(t, hclspec.Options{Paths: []string{"a", "b", "b/y.prov.hcl"}})), []string{"y: a b ."})
}

func TestBadVariables(t *testing.T) {
	source := `
variable "port" { #! from -var does not suit its type: a number is required
  type = number
}
variable "env" {
  validation {
    condition     = contains(local.envs, var.env) #! Not one of dev, prod.
    error_message = "Not one of ${join(", ", local.envs)}."
  }
}
variable "needed" {} #! holds no Terraform configuration or state
locals {
  envs = ["dev", "prod"]
  a    = local.b
  b    = local.a #! local.a -> local.b -> local.a
}
provisioner "local-exec" {
  command = "${var.port} ${var.env} ${var.needed} ${local.a}"
  name    = var.prot #! Did you mean "port"?
}`
	enter(t, mainFile(source))
	wantMarked(t, source, diagsHere(t, hclspec.Options{Vars: vars("port=x", "env=test")}))
}

func TestAMissingValueIsReportedOnce(t *testing.T) {
	source := `
locals { url = "http://${var.web}" } #! gives var.web a value. Did you mean "web_ip"?
provisioner "local-exec" {
  command = "${var.web} ${self.id}" #! No value for self
  name    = "${local.url} ${self.id} ${var.db}" #! gives var.db a value
}` + echo("var.web")
	enter(t, mainFile(source))
	wantMarked(t, source, diagsHere(t, hclspec.Options{Environ: []string{"TFPROV_VAR_key=1", "TFPROV_VAR_web_ip=1"}}))
	wantDiags(t, diagsHere(t, hclspec.Options{Environ: []string{"TFPROV_SELF={\"id\":1}"}}), "var.web cannot come", "var.db cannot come")
}

func TestLocalsCannotDoubleWithoutEnd(t *testing.T) {
	source := "locals {\nv0 = 1\n"
	for i := range 60 {
		source += fmt.Sprintf("v%d = [local.v%d, local.v%[2]d]\n", i+1, i)
	}
	enter(t, mainFile(source+"}"+echo("length(local.v60)")))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "at most 2000000 elements")
}

func TestUnusedFlagIsAWarning(t *testing.T) {
	enter(t, mainFile(`variable "role" { default = "a" }`+echo("var.role")))
	wantDiags(t, diagsHere(t, hclspec.Options{Vars: vars("rol=b")}), `warning: Unused variable: -var sets "rol"`)
}

// standIn writes a program that notes each call in the file "calls".
func standIn(t *testing.T, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for Terraform is a shell script")
	}
	write(t, "stand-in", "#!/bin/sh\necho \"$1\" >>calls\n"+body+"\n")
	return "./stand-in"
}

func calls() string {
	text, _ := os.ReadFile("calls")
	return string(text)
}

func TestOutputsAreFetchedOnceAndOnlyIfNeeded(t *testing.T) {
	enter(t, mainFile(echo(`"${var.ip} ${var.big}"`)+`locals { unused = var.other }`))
	program := standIn(t, "echo '"+savedOutputs+"'")
	planHere(t, hclspec.Options{Terraform: program, Vars: vars("ip=1"), Environ: []string{"TFPROV_VAR_big=2"}})
	wantDiags(t, hclspec.NewLoader(hclspec.Options{Terraform: program}).Validate())
	equal(t, calls(), "")
	planHere(t, hclspec.Options{Terraform: program})
	equal(t, calls(), "output\n")
}

func TestMissingOutputsAreExplained(t *testing.T) {
	for _, c := range []struct{ name, source, program, want string }{
		{"failure never falls back", `variable "ip" { default = "x" }` + echo(`"${var.ip}${var.b}"`), "echo Backend gone >&2; exit 1", "Backend gone"},
		{"not applied", echo("var.ip"), "echo {}", `no outputs in workspace "default"`},
		{"misspelt", echo("var.prots"), "echo '" + savedOutputs + "'", `Did you mean "ports"?`},
		{"hidden", `variable "region" {}` + echo("var.region"), "echo {}", "hides the root module's variable"},
		{"null", echo("var.nothing"), "echo '" + savedOutputs + "'", "it is null"},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, files{"main.prov.hcl": c.source, "main.tf": `output "nothing" { value = null }` + "\nvariable \"region\" {}"})
			wantDiags(t, diagsHere(t, hclspec.Options{Terraform: standIn(t, c.program)}), c.want)
		})
	}
}

func TestInsideApplyNothingStaleIsUsed(t *testing.T) {
	source := `
variable "ip" { default = "old" } #! TFPROV_VAR_ip =
variable "role" { default = "web" }
provisioner "local-exec" {
  command = "${var.ip} ${var.role} ${self.id}"
  name    = try(var.big, "x") #! inside an apply (TFPROV_SELF is set)
}`
	enter(t, files{"main.prov.hcl": source, "main.tf": "output \"ip\" { value = 1 }\nresource \"aws_instance\" \"web\" {}"})
	opts := hclspec.Options{Terraform: standIn(t, "echo '"+savedOutputs+"'"), Environ: []string{`TFPROV_SELF={"id":"i-1"}`}}
	wantMarked(t, source, diagsHere(t, opts))

	opts.Environ = append(opts.Environ, "TFPROV_VAR_ip=new", "TFPROV_VAR_big=1")
	equal(t, outline(planHere(t, opts)), []string{"main: new web i-1"})

	write(t, "main.prov.hcl", echo("aws_instance.web.id"))
	wantDiags(t, diagsHere(t, opts), "stale inside an apply")
	equal(t, calls(), "")
}

package hclspec_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec"
	"tfprov/hclspec/secret"
)

const sensitiveValues = `
variable "pw" {
  sensitive = true
  default   = "hunter2!"
}
variable "db" {
  sensitive = true
  default   = { pin = 4711, pw = "p\"ass\"word", short = "22", list = ["first-secret", "second-secret"], pem = "TOP-LINE\nlower line\n" }
}
`

func TestOnlyTheSecretIsMasked(t *testing.T) {
	for expr, want := range map[string]string{
		`"echo ${var.pw} done"`:                                                      "echo * done",
		`"echo ${base64encode(var.pw)} done"`:                                        "echo * done",
		`"echo ${upper(var.pw)} ${substr(var.pw, 1, 5)} done"`:                       "echo * * done",
		`"echo ${base64encode("user:${var.pw}")} done"`:                              "echo * done",
		`"echo ${upper(var.db.pem)}done"`:                                            "echo *\ndone",
		`"echo ${jsonencode(var.db.pw)} done"`:                                       `echo "*" done`,
		`"echo ${var.db.pin + 1} ${var.db.pin} done"`:                                "echo * * done",
		`"echo ${sensitive("literal")} done"`:                                        "echo * done",
		`"sleep 22; echo ${var.pw}"`:                                                 "sleep 22; echo *",
		`join(" ", ["echo", var.pw, "done"])`:                                        "echo * done",
		`join(" ", compact(["echo", var.pw, ""]))`:                                   "echo *",
		`format("echo %s done", var.pw)`:                                             "echo * done",
		`replace("echo ${var.pw} X", "X", "done")`:                                   "echo * done",
		`"echo ${join(" ", [for p in var.db.list : md5(p)])} done"`:                  "echo * * done",
		`"%{for p in toset(var.db.list)}echo ${md5(p)};%{endfor}"`:                   "echo *;echo *;",
		`templatefile("t.tpl", { pw = var.pw, list = var.db.list, x = var.db.pem })`: "line one\n* *\n*;*;\n",
		`false ? "echo ${var.pw}" : "true"`:                                          "true",
	} {
		t.Run(expr, func(t *testing.T) {
			enter(t, files{"main.prov.hcl": sensitiveValues + echo(expr), "t.tpl": "line one\n${pw} ${sha1(pw)}\n%{for p in list}${md5(p)};%{endfor}\n"})
			p := planHere(t, hclspec.Options{})
			step := firstStep(p)
			equal(t, strings.ReplaceAll(p.Secrets.Mask(work(step)), secret.Placeholder, "*"), want)
			equal(t, step.SuppressOutput, false)
			equal(t, p.Secrets.Mask(step.Arguments[0].Value), step.Arguments[0].Value)
		})
	}
}

func TestArgumentsAreShownMasked(t *testing.T) {
	step := firstStep(planOf(t, sensitiveValues+anyHost+`
provisioner "remote-exec" {
  inline      = compact(["echo ${var.pw} done", "ls", "pin ${var.db.short}"])
  environment = { A = var.db.pw, B = "plain", C = "22 ${var.pw}" }
  max_retries = var.db.pin
}`, hclspec.Options{}))
	equal(t, step.Arguments[0].Value, "[\n  \"echo (sensitive value) done\",\n  \"ls\",\n  (sensitive value),\n]")
	equal(t, step.Arguments[1].Value, "{\n  A = (sensitive value)\n  B = \"plain\"\n  C = \"22 (sensitive value)\"\n}")
	equal(t, step.Arguments[2].Value, "(sensitive value)")
}

func TestShortSecretsSuppressOutput(t *testing.T) {
	for _, expr := range []string{`"echo ${var.db.short}"`, `"echo ${var.pw} ${substr(var.pw, 0, 2)}"`, `local.line`, `"echo ${sensitive("x")}"`} {
		p := planOf(t, sensitiveValues+`locals { line = "${var.pw} ${var.db.short}" }`+echo(expr)+echo(`"echo 22"`), hclspec.Options{})
		if !firstStep(p).SuppressOutput || lastStep(p).SuppressOutput {
			t.Errorf("%s: only the step that uses the secret must be suppressed", expr)
		}
	}
}

func TestConnectionSecrets(t *testing.T) {
	p := planOf(t, waitWith(`host = sensitive("secret.example"); user = sensitive("pi"); password = var.p; sudo_password = "su"`), hclspec.Options{Vars: vars("p=plain-password")})
	equal(t, strings.ReplaceAll(p.Secrets.Mask("pi at secret.example with plain-password, su and ping"), secret.Placeholder, "*"), "* at * with *, * and ping")
	equal(t, firstStep(p).SuppressOutput, false)

	p = planOf(t, waitWith(`host = sensitive("[2001:db8::1]")`), hclspec.Options{})
	equal(t, p.Secrets.Mask(firstStep(p).Connection.Host), secret.Placeholder)
}

func TestDiagnosticsShowNoSecret(t *testing.T) {
	enter(t, mainFile(sensitiveValues+`
variable "checked" {
  sensitive = true
  validation {
    condition     = var.checked == ""
    error_message = "Not ${var.checked}."
  }
}
provisioner "wait" {
  timeout     = var.pw
  interval    = var.db.short
  pause_after = var.db.pw
  command     = [for p in var.db.list : p + 1]
  name        = { for p in [var.pw, var.pw] : p => 1 }
  max_retries = tonumber(var.pw)
  cloud_init  = var.checked
  connection { password = "written-out" }
}`))
	l := hclspec.NewLoader(hclspec.Options{Vars: vars("checked=xyz")})
	_, diags := l.Plan(t.Context())
	var text bytes.Buffer
	if err := hcl.NewDiagnosticTextWriter(&text, l.Files(), 0, false).WriteDiagnostics(diags); err != nil || len(diags) < 7 {
		t.Fatalf("%v: %s", err, &text)
	}
	for _, value := range []string{"hunter2", `"22"`, "ass", "first-secret", "xyz"} {
		if strings.Contains(strings.ReplaceAll(text.String(), "password", ""), value) {
			t.Errorf("%q shows in:\n%s", value, &text)
		}
	}
	equal(t, l.Secrets().Mask("written-out"), secret.Placeholder)
}

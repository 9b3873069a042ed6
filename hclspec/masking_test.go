package hclspec_test

import (
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
)

func starred(p *plan.Plan, text string) string {
	return strings.ReplaceAll(p.Secrets.Mask(text), secret.Placeholder, "*")
}

func TestDerivedValuesAreMaskedWhereverTheyAreMade(t *testing.T) {
	for expr, want := range map[string]string{
		`%{for p in var.db.list}${md5(p)};%{endfor}`:                       "*;*;",
		`%{for n in toset([var.db.pin])}${md5(n)}%{endfor}`:                "*",
		`%{for i in [1, 2]}${var.db.pin * i + 1};%{endfor}`:                "*;*;",
		`%{for k, v in sensitive({ hidden = "value" })}${k}=${v}%{endfor}`: "*=*",
		`%{for i, p in var.db.list}${i};%{endfor}`:                         "0;1;",
	} {
		template := "${var.pw} and " + expr
		for place, all := range map[string]files{
			"configuration": mainFile(sensitiveValues + echo(`"`+template+`"`)),
			"template":      {"main.prov.hcl": sensitiveValues + echo(`templatefile("t", { var = { pw = var.pw, db = var.db } })`), "t": template},
			"tf":            {"main.prov.hcl": echo("local.x"), "main.tf": sensitiveValues + `locals { x = "` + template + `" }`},
			"json": {
				"main.prov.hcl": echo("local.x"), "main.tf": sensitiveValues,
				"x.tf.json": `{"locals": {"x": "` + strings.ReplaceAll(template, `"`, `\"`) + `"}}`,
			},
		} {
			t.Run(place+expr, func(t *testing.T) {
				enter(t, all)
				p := planHere(t, hclspec.Options{})
				equal(t, starred(p, work(firstStep(p))), "* and "+want)
			})
		}
	}
}

func TestNonsensitiveShowsItsValue(t *testing.T) {
	p := planOf(t, sensitiveValues+echo(`"a ${nonsensitive(var.pw)}"`)+
		echo(`"${var.db.pin} ${nonsensitive(var.db.short)}"`), hclspec.Options{})
	equal(t, starred(p, firstStep(p).Arguments[0].Value), `"a hunter2!"`)
	equal(t, starred(p, lastStep(p).Arguments[0].Value), `"* 22"`)
	equal(t, lastStep(p).SuppressOutput, false)

	p = planOf(t, sensitiveValues+echo(`nonsensitive(var.pw)`)+echo(`"b ${var.pw}"`), hclspec.Options{})
	equal(t, starred(p, "hunter2!"), "*")

	p = planOf(t, `
locals { m = sensitive({ alpha = "value-alpha" }) }
target "a" {
  for_each = nonsensitive([for k, v in local.m : k])`+echo(`local.m[each.key]`)+`}`, hclspec.Options{})
	equal(t, starred(p, outline(p)[0]), `a["alpha"]: *`)
}

func TestUnusedOutputsAreMasked(t *testing.T) {
	enter(t, files{"main.prov.hcl": echo(`"root ${var.ip}"`), "o.json": `{"ip": {"value": "203.0.113.7"},
		"db": {"sensitive": true, "value": {"pw": "unused-secret", "user": "root", "n": "o", "host": "203.0.113.7"}}}`})
	p := planHere(t, hclspec.Options{Outputs: "o.json"})
	equal(t, starred(p, "root unused-secret 203.0.113.7"), "root * 203.0.113.7")
	equal(t, firstStep(p).SuppressOutput, false)
}

func TestSecretPassedBetweenTerraformData(t *testing.T) {
	enter(t, files{"main.prov.hcl": echo(`"use ${terraform_data.b.output}"`), "s.json": stateJSON([]string{
		`{"mode": "managed", "type": "terraform_data", "name": "a", "values": {"input": "first-secret"}, "sensitive_values": {"input": true}}`,
		`{"mode": "managed", "type": "terraform_data", "name": "b", "values": {"output": "pw=first-secret"}}`,
	})})
	p := planHere(t, hclspec.Options{State: "s.json"})
	equal(t, starred(p, work(firstStep(p))), "use *")
}

func TestVariableFilesAreNeverQuoted(t *testing.T) {
	enter(t, files{"main.prov.hcl": echo(`"x"`), "v.tfvars": `pw = "top secret" x`})
	l := hclspec.NewLoader(hclspec.Options{Vars: []hclspec.Var{{File: true, Text: "v.tfvars"}}})
	_, diags := l.Plan(t.Context())
	wantDiags(t, diags, "1: error: Missing newline")
	equal(t, l.Files()["v.tfvars"] == nil, true)
}

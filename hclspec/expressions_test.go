package hclspec_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tfprov/hclspec"
)

func TestStateBehavesAsWithSchemas(t *testing.T) {
	enter(t, files{"s.json": stateJSON([]string{
		`{"mode": "managed", "type": "aws_instance", "name": "w", "values": {"groups": ["b", "a"], "tags": {"k": "v"}, "ipv6": null}}`,
	})})
	l := hclspec.NewLoader(hclspec.Options{State: "s.json"})
	for expr, want := range map[string]string{
		`aws_instance.w.groups == toset(["a", "b"])`:  "true",
		`tolist(["b", "a"]) != aws_instance.w.groups`: "false",
		`aws_instance.w.groups == toset(["a"])`:       "false",
		`aws_instance.w.tags == tomap({ k = "v" })`:   "true",
		`contains(["a"], aws_instance.w.ipv6)`:        "false",
		`["a"] == tolist(["a"])`:                      "false",

		`[for w in [aws_instance.w] : w.tags == tomap({ k = "v" })][0]`:        "true",
		`[for my_x in [{ a = { b = ["p"] } }] : my_x.a.b == tolist(["p"])][0]`: "false",

		`terraform.applying`: "true",
	} {
		got, diags := l.Evaluate(t.Context(), expr)
		wantDiags(t, diags)
		equal(t, expr+" is "+got, expr+" is "+want)
	}
}

func TestFunctionsInTerraformJSON(t *testing.T) {
	enter(t, files{"main.prov.hcl": echo("local.good[0]"), "x.tf.json": `{"locals": {
		"good": ["${convert(1, string)}"], "bad": "${try(provider::aws::arn_parse(1), 2)}"}}`})
	equal(t, work(firstStep(planHere(t, hclspec.Options{}))), "1")
	write(t, "main.prov.hcl", echo("local.bad"))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "2: error: Provider function is not available")
}

func TestExplosionsAreRefused(t *testing.T) {
	chain := func(first, next string) string {
		text := "locals {\nl0 = " + first + "\n"
		for i := range 60 {
			text += fmt.Sprintf("l%d = %s\n", i+1, strings.ReplaceAll(next, "L", fmt.Sprint("local.l", i)))
		}
		return text + "x = local.l60\n}"
	}
	for source, want := range map[string]string{
		`locals { x = try([for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]], 1) }`:               "Too many iterations",
		`locals { x = "%{for a in range(999)}%{for b in range(999)}%{for c in range(999)}%{endfor}%{endfor}%{endfor}" }`: "Too many iterations",
		`locals { x = [for a in [format("%99999s", "")] : replace(a, " ", a)] }`:                                         "longer than 256 MiB",
		`locals { x = join(format("%999999s", ""), range(999)) }`:                                                        "longer than 256 MiB",
		chain("10", "L * L"):   "Value too large",
		chain(`"x"`, "[L, L]"): "Value too large",
	} {
		enter(t, files{"main.prov.hcl": echo("local.x"), "main.tf": source})
		diags := diagsHere(t, hclspec.Options{})
		wantDiags(t, diags[:min(len(diags), 1)], want)
	}
}

func TestLoginTimeoutThatTerraformIgnores(t *testing.T) {
	enter(t, mainFile(waitWith(`host = "h"; timeout = "10mins"`)))
	p, diags := hclspec.NewLoader(hclspec.Options{}).Plan(t.Context())
	wantDiags(t, diags, "warning: Invalid value for timeout")
	equal(t, firstStep(p).Connection.Timeout, 5*time.Minute)
}

func TestIdentityFollowsFilesReadByTemplates(t *testing.T) {
	enter(t, files{"outer": `${x} ${file("inner")}`, "inner": "one", "main.prov.hcl": `
provisioner "local-exec" {
  command = "id"
  capture = "x"
}` + echo(`templatefile("outer", { x = captured.x })`)})
	identity := func() string { return lastStep(planHere(t, hclspec.Options{})).Pending.Identity }
	before := identity()
	equal(t, identity(), before)
	write(t, "inner", "two")
	equal(t, identity() == before, false)
}

func TestSlipsThatCannotBeSeen(t *testing.T) {
	enter(t, mainFile(echo("<<-EOT \n  id\n  EOT")))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "3: error: Space after a heredoc's opening word")

	enter(t, files{"main.prov.hcl": echo("var.ip"), "s.json": `{"version": "4", "terraform_version": "1.9.0", "lineage": "x"}`})
	wantDiags(t, diagsHere(t, hclspec.Options{State: "s.json"}), `a state file of version "4"`)
}

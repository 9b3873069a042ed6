package hclspec_test

import (
	"strings"
	"testing"

	"tfprov/hclspec"
)

func TestErrorsSayWhatDoesExist(t *testing.T) {
	enter(t, mainFile(`locals {
  app   = { name = "web", port = 80 }
  hosts = [{ ip = "a" }, { ip = "b" }]
  one   = 1
  vault = sensitive({ tenant = "x" })
}`))
	l := hclspec.NewLoader(hclspec.Options{Environ: []string{`TFPROV_SELF={"id":1}`}})
	for expr, ending := range map[string]string{
		"local.app.anme":                 `"anme". Did you mean "name"?`,
		"local.app.zone":                 `"zone". Its keys are: name, port.`,
		`local.app["zone"]`:              "value. Its keys are: name, port.",
		"local.hosts.ip":                 "write [0].ip for one element, or [*].ip for all.",
		"local.hosts[2]":                 "Its length is 2.",
		"local.hosts[local.one+1]":       "Its length is 2.",
		"local.hosts[local.one].ips":     `Did you mean "ip"?`,
		"[for h in local.app.*: h.zone]": "Its keys are: name, port.",
		"local.vault.tenent":             `named "tenent".`,
		"self.public_ip":                 "Its keys are: id. Here self is only what TFPROV_SELF holds.",
		"output.ip":                      "write var.ip.",
		"mx(1)":                          `Did you mean "max"?`,
		"foo(1)":                         `named "foo".`,
	} {
		_, diags := l.Evaluate(t.Context(), expr)
		if len(diags) != 1 || !strings.HasSuffix(diags[0].Detail, ending) {
			t.Errorf("%s: got %q, want one that ends in %q", expr, describe(diags), ending)
		}
	}
}

func TestStrayArgumentsAreSentToTheirPlace(t *testing.T) {
	source := `
output "ip" { value = 1 } #! Leave it in its .tf file
konnection {}             #! Did you mean "connection"?
provisioner "remote-exec" {
  connection {
    host     = "h"
    username = "u" #! Did you mean "user"?
  }
  inline           = ["x"]
  user             = "u"     #! Did you mean "sudo_user"? It belongs in connection.
  command          = "x"     #! It belongs in provisioner "local-exec" or provisioner "wait".
  count            = 2       #! It belongs in target.
  environment_vars = ["A=b"] #! Did you mean "environment"?
}`
	enter(t, mainFile(source))
	wantMarked(t, source, diagsHere(t, hclspec.Options{}))
}

func TestABadForEachIsTheOnlyError(t *testing.T) {
	enter(t, mainFile(`target "a" {
  for_each = var.ips
  triggers = each.key
  connection { host = each.value }
  provisioner "reboot" {}
}`))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "Nothing gives var.ips a value")
	wantDiags(t, diagsHere(t, hclspec.Options{Vars: vars(`ips=["a"]`)}), "unless a variable block gives it a type")
}

func TestFilesWithoutProvisionersAreAWarning(t *testing.T) {
	enter(t, mainFile(anyHost+`target "a" {}`))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "warning: No provisioners")
}

func TestAGivenVariableIsValidatedEvenIfUnused(t *testing.T) {
	enter(t, mainFile(`variable "env" {
  validation {
    condition     = var.env != "prod"
    error_message = "Not in production."
  }
}`+echo(`"x"`)))
	wantDiags(t, diagsHere(t, hclspec.Options{}))
	wantDiags(t, diagsHere(t, hclspec.Options{Vars: vars("env=prod")}), "Not in production.")
}

package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
)

func TestManyVariablesTakeFewLines(t *testing.T) {
	var sources []hclspec.VariableSource
	for i := range 87 {
		sources = append(sources, hclspec.VariableSource{Name: fmt.Sprintf("option_%02d", i), From: "its default"})
	}
	sources = append(sources,
		hclspec.VariableSource{Name: "region", From: "TF_VAR_region"},
		hclspec.VariableSource{Name: "size", From: "-var"},
		hclspec.VariableSource{Name: "zone", From: "TF_VAR_zone"})
	report := func(v *View) { v.Variables(sources) }
	want(t, show(t, Options{}, report), `State does not record the variables of the last apply. This run uses:
  var.size from -var
  var.region, var.zone, each from TF_VAR_*
  var.option_00, var.option_01, var.option_02, var.option_03 and 83 more, each from its default
  -json lists them all.

`)
	if got := strings.Count(show(t, Options{JSON: true}, report), `"type":"variable"`); got != len(sources) {
		t.Errorf("-json lists %d variables", got)
	}
}

func TestTheListOfResourcesIsNarrow(t *testing.T) {
	long := strings.Repeat("module.cluster.", 5) + "null_resource.agent"
	many := slices.Repeat([]plan.Kind{plan.KindFile, plan.KindRemoteExec}, 9)
	want(t, show(t, Options{}, func(v *View) {
		v.Rerunnable([]hclspec.Rerunnable{
			{Address: "null_resource.a", Steps: []plan.Kind{plan.KindLocalExec}},
			{Address: long, Steps: many},
			{Address: "null_resource.db", Steps: many[:3]},
		})
	}), "null_resource.a   local-exec\n"+long+"  file (9), remote-exec (9)\nnull_resource.db  file (2), remote-exec\n")
}

func TestHeredocsInShownValues(t *testing.T) {
	secrets := new(secret.Set)
	secrets.Add("hunter\n\t\"two")
	for _, c := range []struct{ value, want string }{
		{"{\n  \"a = b\" = \"x\\ny\\n\"\n}", "{\n  \"a = b\" = <<-EOT\n    x\n    y\n  EOT\n}"},
		{`"cat <<EOT\nEOT\n"`, "<<-EOT_\n  cat <<EOT\n  EOT\nEOT_"},
		{"[\n  \"a\\nhunter\\n\\t\\\"two\",\n]", "[\n  <<-EOT\n    a\n    (sensitive value)\n  EOT,\n]"},
	} {
		want(t, withHeredocs(c.value, secrets), c.want)
	}
	for _, value := range []string{
		`"no last\nbreak"`, `"one line\n"`, `"a\\nb\\n"`, `"a\r\nb\r\n"`, `"a\u001b[2J\nb\n"`, "<<EOT\n\"a\\nb\\n\"\nc\nEOT",
	} {
		want(t, withHeredocs(value, secrets), value)
	}
}

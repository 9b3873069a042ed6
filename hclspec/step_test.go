package hclspec_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec"
	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
)

// evaluated does to the text of a block what Terraform does. The name "later" is unknown.
func evaluated(t *testing.T, kind plan.Kind, source string) cty.Value {
	t.Helper()
	file, diags := hclsyntax.ParseConfig([]byte(source+"\n"), "main.tf", hcl.InitialPos)
	wantDiags(t, diags)
	return objectOf(t, file.Body.(*hclsyntax.Body), hclspec.StepType(kind))
}

func objectOf(t *testing.T, body *hclsyntax.Body, ty cty.Type) cty.Value {
	t.Helper()
	values := map[string]cty.Value{}
	for name, inner := range ty.AttributeTypes() {
		values[name] = cty.NullVal(inner)
	}
	for name, attr := range body.Attributes {
		value, diags := attr.Expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"later": cty.DynamicVal}})
		wantDiags(t, diags)
		values[name] = must(convert.Convert(value, ty.AttributeType(name)))
	}
	for _, block := range body.Blocks {
		values[block.Type] = objectOf(t, block.Body, ty.AttributeType(block.Type))
	}
	return cty.ObjectVal(values)
}

var webConnection = cty.MapVal(map[string]cty.Value{
	"host": cty.StringVal("web"), "port": cty.StringVal("2222"), "agent": cty.StringVal("false"),
	"password": cty.StringVal("open sesame"), "user": cty.NullVal(cty.String),
})

func TestEvaluatedStepIsPlannedAsAWrittenOne(t *testing.T) {
	const connection = "connection {\nhost = \"web\"\nport = 2222\nagent = false\npassword = \"open sesame\"\n}\n"
	for kind, source := range map[plan.Kind]string{
		plan.KindRemoteExec: "inline = [\"a\", \"\", null, \"$${b}\"]\nreboot = true\ntimeout = 90\nenvironment = { A = 1 }\nreconnect { port = 22 }",
		plan.KindFile:       "content = \"\"\ndestination = \"/etc/motd\"\npermissions = \"0600\"\nconnection_options { sudo_password = \"other\" }",
		plan.KindReboot:     "if_required = true\nconnection_options { type = \"winrm\" }",
		plan.KindWait:       "enabled = false",
	} {
		want := firstStep(planOf(t, connection+"provisioner \""+string(kind)+"\" {\n"+source+"\n}\n", hclspec.Options{}))
		p, diags := hclspec.NewLoader(hclspec.Options{}).PlanStep(kind, evaluated(t, kind, source), webConnection)
		wantDiags(t, diags)
		if diff := cmp.Diff(want, firstStep(p), cmpopts.IgnoreFields(plan.Step{}, "Source", "Arguments")); diff != "" {
			t.Errorf("%s (-written +evaluated):\n%s", kind, diff)
		}
		if !want.Disabled {
			equal(t, p.Secrets.Mask("open sesame"), "(sensitive value)")
		}
	}
}

// placed returns each diagnostic as "ARGUMENT: SUMMARY".
func placed(diags hcl.Diagnostics) string {
	var lines []string
	for _, d := range diags {
		place := ""
		if d.Subject != nil {
			place = d.Subject.Filename
		}
		lines = append(lines, place+": "+d.Summary)
	}
	return strings.Join(lines, "\n")
}

func TestValidateStepNamesTheArgument(t *testing.T) {
	for source, want := range map[string]string{
		``:                                     ": Missing required argument",
		"inline = []\nscript = \"a\"":          "script: Conflicting arguments",
		"inline = []\nreboot = \"yes\"":        "reboot: Invalid value for reboot",
		"inline = []\ncapture = \"a\"":         "capture: Not supported inside an apply",
		"inline = []\ncapture_rerun = later":   "capture_rerun: Not supported inside an apply",
		"inline = []\nreconnect { port = -1 }": "reconnect.port: Invalid value for port",
		`inline = ["sudo reboot", later]`:      "inline: Commands after a reboot\ninline: Reboot that the step does not expect",
		"inline = []\npty = true\nconnection_options { type = \"winrm\" }": "pty: Not supported on Windows",

		`script = "made-by-the-apply.sh"`:                       "",
		"inline = later\nscript = later\nreconnect = later":     "",
		"inline = []\nenvironment = { \"Files(x86)\" = \"a\" }": "",
	} {
		got := hclspec.NewLoader(hclspec.Options{}).ValidateStep(plan.KindRemoteExec, evaluated(t, plan.KindRemoteExec, source))
		if placed(got) != want {
			t.Errorf("%s\ngives %q, want %q", source, placed(got), want)
		}
	}
}

func TestValidateStepFindsTheLine(t *testing.T) {
	enter(t, files{
		"main.tf": `resource "terraform_data" "a" {
  provisioner "remote-exec" {
    inline  = ["other", var.x]
    timeout = local.timeout
  }
  provisioner "remote-exec" {
    inline  = ["wanted", "${upper(var.x)}!"]
    timeout = local.timeout
  }
  provisioner "wait" { timeout = local.one }
  provisioner "wait" { timeout = local.other }
}
module "app" { source = "./app" }
module "twin" { source = "./app" }`,
		"app/main.tf.json": `{"resource": {"terraform_data": {"b": {"provisioner": [
  {"reboot": {"reconnect": {"port": 22}}},
  {"reboot": {"reconnect": {
    "port": -1}}},
  {"file": {"content": "${var.x}"}}
]}}}}`,
	})
	for _, c := range []struct {
		kind         plan.Kind
		source, want string
	}{
		{plan.KindRemoteExec, "inline = [\"wanted\", later]\ntimeout = \"x\"", `  on main.tf line 8, in a "remote-exec" provisioner of terraform_data.a`},
		{plan.KindReboot, "reconnect { port = -1 }", `  on app/main.tf.json line 4, in a "reboot" provisioner of module.app.terraform_data.b`},
		{plan.KindFile, "content = later", `  on app/main.tf.json line 5, in a "file" provisioner of module.app.terraform_data.b`},
		{plan.KindFile, "source = later", `  in a "file" provisioner`},
		{plan.KindWait, `timeout = "x"`, `  on main.tf line 10, in a "wait" provisioner of terraform_data.a,
  or on main.tf line 11, in a "wait" provisioner of terraform_data.a`},
	} {
		diags := hclspec.NewLoader(hclspec.Options{}).ValidateStep(c.kind, evaluated(t, c.kind, c.source))
		wantDiags(t, diags, ": "+c.want+"\n\n")
	}
}

func TestEveryArgumentMayBeUnknown(t *testing.T) {
	for _, kind := range kinds.All() {
		var source strings.Builder
		for _, argument := range kinds.Arguments(kind) {
			if argument.Type != kinds.Keyword && argument.NotInApply == "" {
				source.WriteString(argument.Name + " = later\n")
			}
		}
		wantDiags(t, hclspec.NewLoader(hclspec.Options{}).ValidateStep(kind, evaluated(t, kind, source.String())))
	}
}

func TestPlanStepChecksTheConnection(t *testing.T) {
	none := cty.NullVal(cty.Map(cty.String))
	with := func(name, value string) cty.Value {
		arguments := webConnection.AsValueMap()
		arguments[name] = cty.StringVal(value)
		return cty.MapVal(arguments)
	}
	for _, c := range []struct {
		source     string
		connection cty.Value
		want       string
	}{
		{"", none, ": Missing connection"},
		{`connection_options { host = "web" }`, none, ""},
		{`connection_options { user = "ops" }`, none, "connection_options: Missing host"},
		{"", with("host", ""), "connection.host: Missing host"},
		{"", with("from_a_later_terraform", "x"), "connection.from_a_later_terraform: Unsupported argument"},
	} {
		_, diags := hclspec.NewLoader(hclspec.Options{}).PlanStep(plan.KindWait, evaluated(t, plan.KindWait, c.source), c.connection)
		equal(t, placed(diags), c.want)
	}
}

package hclspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec"
)

// stateOf returns a state file with an object of type t_x for each address, such as module.m[0].t_x.a[1].
func stateOf(addresses ...string) string {
	var resources []string
	for _, address := range addresses {
		module, rest, _ := strings.Cut(address, "t_x.")
		name, key, keyed := strings.Cut(strings.TrimSuffix(rest, "]"), "[")
		if keyed {
			key = `"index_key": ` + key + ", "
		}
		resources = append(resources, fmt.Sprintf(`{"module": %q, "mode": "managed", "type": "t_x", "name": %q, "instances": [{%s"attributes": {"id": "i"}}]}`,
			strings.TrimSuffix(module, "."), name, key))
	}
	return `{"version": 4, "terraform_version": "1.15.5", "resources": [` + strings.Join(resources, ",") + `]}`
}

func rerunHere(t *testing.T, opts hclspec.Options, addresses ...string) ([]string, hcl.Diagnostics) {
	t.Helper()
	opts.State = "state.json"
	p, diags := hclspec.NewLoader(opts).Rerun(t.Context(), addresses)
	if p == nil {
		return nil, diags
	}
	return outline(p), diags
}

func TestAVariableThatStateShowsToBeWrong(t *testing.T) {
	const variable = "variable \"n\" { default = 1 }\nvariable \"other\" { default = \"o\" }\nlocals { n = var.n }\n"
	const call = "module \"m\" {\n  source = \"./m\"\n  count = local.n\n  total = var.n\n}\n"
	const counted = "resource \"t_x\" \"b\" { count = local.n }\n"
	provisioned := func(expr string) string { return "resource \"t_x\" \"a\" {" + echo(expr) + "}\n" }
	twoModules, twoObjects := []string{"module.m[0].t_x.a", "module.m[1].t_x.a"}, []string{"t_x.b[0]", "t_x.b[1]"}
	for name, c := range map[string]struct {
		root, address string
		state, flags  []string
		want, diags   []string
	}{
		"its outputs":                {root: call + provisioned(`join(",", module.m[*].total)`), state: twoModules, diags: []string{"6: error: The count of a module disagrees with state: State has module.m[1], which"}},
		"the right value":            {root: call + provisioned(`join(",", module.m[*].total)`), state: twoModules, flags: []string{"n=2"}, want: []string{"t_x.a: 2,2"}},
		"too many":                   {root: call + provisioned(`length(module.m)`), state: twoModules, flags: []string{"n=3"}, diags: []string{"This asks for module.m[2], which state lacks"}},
		"the variable":               {root: call + provisioned(`var.n`), state: twoModules, diags: []string{"error: The count of a module disagrees"}},
		"from within":                {root: call, address: "module.m[1]", state: twoModules, diags: []string{"error: The count of a module disagrees"}},
		"not reached":                {root: call + provisioned(`var.other`), state: twoModules, want: []string{"t_x.a: o"}},
		"a resource":                 {root: counted + provisioned(`var.n`), state: twoObjects, diags: []string{"error: The count of a resource disagrees with state: State has t_x.b[1]"}},
		"half an apply":              {root: counted + provisioned(`var.n`), state: twoObjects, flags: []string{"n=3"}, want: []string{"t_x.a: 3"}, diags: []string{"warning: The count of a resource"}},
		"a file that the apply made": {root: `resource "t_x" "b" { count = fileexists(var.other) ? 1 : 0 }` + "\n" + provisioned(`var.other`), state: []string{"t_x.b[0]"}, want: []string{"t_x.a: o"}},
		"nothing to make":            {root: strings.Replace(call, "./m", "./pure", 1) + provisioned(`length(module.m)`), flags: []string{"n=3"}, want: []string{"t_x.a: 3"}},
	} {
		t.Run(name, func(t *testing.T) {
			const inner = "variable \"total\" {}\noutput \"total\" { value = var.total }\n"
			enter(t, files{
				"main.tf": variable + c.root, "state.json": stateOf(append(c.state, "t_x.a")...),
				"m/main.tf": inner + provisioned("var.total"), "pure/main.tf": inner + `resource "t_x" "none" { count = 0 }`,
			})
			if c.address == "" {
				c.address = "t_x.a"
			}
			got, diags := rerunHere(t, hclspec.Options{Vars: vars(c.flags...)}, c.address)
			wantDiags(t, diags, c.diags...)
			equal(t, got, c.want)
		})
	}
}

func TestAFlagForAnOutputThatHidesAVariable(t *testing.T) {
	enter(t, files{
		"main.tf": `
variable "ip" { type = bool }
variable "ports" { type = string }
variable "app" { type = object({ port = optional(number, 80) }) }
variable "token" { sensitive = true }
output "ip" { value = var.ip ? "a" : "b" }
output "ports" { value = split(",", var.ports) }
output "app" { value = var.app }
variable "release" { type = string }
output "release" { value = tonumber(var.release) }
output "token" { value = upper(var.token) }`,
		"outputs.json":  `{"ip": {"type": "string", "value": "a"}, "release": {"type": "number", "value": 1}, "ports": {"type": ["list", "number"], "value": [1]}}`,
		"main.prov.hcl": echo(`"${var.ip} ${jsonencode(var.ports)} ${var.app.port} ${issensitive(var.token)} ${var.release}"`),
	})
	p := planHere(t, hclspec.Options{Outputs: "outputs.json", Vars: vars("ip=192.0.2.1", `ports=["2", 3]`, "app={}", "token=hunter2", "release=1.10")})
	equal(t, outline(p), []string{"main: 192.0.2.1 [2,3] 80 true 1.10"})
}

func TestEscapeAndRemovedBlocks(t *testing.T) {
	enter(t, files{"state.json": stateOf("t_x.a", "t_x.gone[0]", "t_x.kept", `module.old["k"].t_x.b`), "main.tf": `
resource "t_x" "a" {
  provisioner "local-exec" {
    _ { command = "escaped ${self.id}" }
  }
}
removed {
  from = t_x.gone
  provisioner "local-exec" {
    when    = destroy
    command = "bye ${self.id} ${count.index}"
  }
}
removed {
  from = t_x.kept
  lifecycle { destroy = false }
  provisioner "local-exec" {
    when    = destroy
    command = "never"
  }
}
removed {
  from = module.old.t_x.b
  provisioner "local-exec" {
    when    = destroy
    command = "bye too"
  }
}`})
	got, diags := rerunHere(t, hclspec.Options{}, "t_x.a")
	wantDiags(t, diags)
	equal(t, got, []string{"t_x.a: escaped i"})
	got, diags = rerunHere(t, hclspec.Options{Destroy: true}, "t_x.gone", "module.old")
	wantDiags(t, diags)
	equal(t, got, []string{`module.old["k"].t_x.b: bye too`, "t_x.gone[0]: bye i 0"})
	_, diags = rerunHere(t, hclspec.Options{Destroy: true}, "t_x.kept")
	wantDiags(t, diags, "has destroy = false")

	write(t, "main.prov.hcl", `target "a" { resource = "t_x.gone" }`+echo(`"x"`))
	wantDiags(t, hclspec.NewLoader(hclspec.Options{}).Validate())
}

func TestDestroyStepsComeBeforeTheApply(t *testing.T) {
	enter(t, files{"state.json": stateOf("t_x.a[0]", "t_x.a[1]"), "main.tf": `
variable "n" { default = 1 }
resource "t_x" "a" { count = var.n }`, "main.prov.hcl": `
target "w" {
  resource = "t_x.a"
  provisioner "local-exec" {
    when    = destroy
    command = "leave ${var.n}"
  }
}`})
	p, diags := hclspec.NewLoader(hclspec.Options{State: "state.json", Destroy: true, Targets: []string{"w[1]"}}).Plan(t.Context())
	wantDiags(t, diags, "warning: The count of a resource disagrees with state")
	equal(t, outline(p), []string{"w[1]: leave 1"})
}

func TestValuesThatAStepDoesNotReach(t *testing.T) {
	const declarations = `
variable "port" { type = string }
variable "names" { type = set(string) }
variable "untyped" {}
locals { hosts = { a = { ip = "1", key = file("missing.pem") }, b = var.untyped } }
`
	for expr, c := range map[string]struct {
		want  []string
		diags []string
	}{
		`jsonencode(false ? var.port : 22)`:              {[]string{`t_x.a: "22"`}, nil},
		`join(",", false ? var.names : ["z", "a", "z"])`: {[]string{"t_x.a: a,z"}, nil},
		`false ? var.untyped : "text"`:                   {[]string{"t_x.a: text"}, nil},
		`jsonencode(false ? var.untyped : 22)`:           {[]string{"t_x.a: 22"}, []string{"warning: Type of a branch is not known"}},
		`local.hosts.a.ip`:                               {[]string{"t_x.a: 1"}, nil},
		`local.hosts.a.key`:                              {nil, []string{"No value for required variable", "missing.pem"}},
	} {
		enter(t, files{"state.json": stateOf("t_x.a"), "main.tf": declarations + `resource "t_x" "a" {` + echo(expr) + "}"})
		got, diags := rerunHere(t, hclspec.Options{}, "t_x.a")
		wantDiags(t, diags, c.diags...)
		equal(t, got, c.want)
	}
	write(t, "main.prov.hcl", "provisioner \"local-exec\" {\ncommand = \"x\"\ncapture = \"c\"\n}"+echo(`"${local.hosts[lower("A")].ip} ${captured.c}"`))
	equal(t, outline(planHere(t, hclspec.Options{})), []string{"main: x", "main: (needs main.c)"})
}

package hclspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec"
)

// hostsHere has a line for each host, with its ways in.
func hostsHere(t *testing.T, opts hclspec.Options) (lines []string, diags hcl.Diagnostics) {
	hosts, diags := hclspec.NewLoader(opts).Hosts(t.Context())
	for _, host := range hosts {
		line := host.Address
		for _, conn := range host.Connections {
			line += fmt.Sprintf(" %s@%s:%d", conn.User, conn.Host, conn.Port)
		}
		lines = append(lines, line)
	}
	return lines, diags
}

func TestAnInstancesOwnHost(t *testing.T) {
	const own = "connection { host = \"own\" }\n"
	step := func(blocks ...string) string {
		return "provisioner \"remote-exec\" {\ninline = [\"x\"]\n" + strings.Join(blocks, "\n") + "\n}\n"
	}
	toBalancer := step(`connection { host = "lb" }`)
	for name, c := range map[string]struct{ source, want string }{
		"inherited":             {own + step(), "main root@own:22"},
		"after another's step":  {own + toBalancer + step(), "main root@own:22"},
		"with no step there":    {own + toBalancer, "main root@own:22"},
		"with only local steps": {"target \"t\" {\n" + own + echo(`"x"`) + "}", "t root@own:22"},
		"of the first step":     {toBalancer + step(`connection { host = "other" }`), "main root@lb:22"},
		"not the file's":        {own + "target \"t\" {\n" + toBalancer + "}", "t root@lb:22"},
		"with a step's user":    {own + step(`connection { user = "ops" }`), "main ops@own:22"},
		"with later ways in": {
			own + step(`reconnect { port = 2222 }`) + toBalancer + step("connection {\nuser = \"ops\"\nport = 2222\n}"),
			"main root@own:22 ops@own:2222 root@own:2222",
		},
		"not another port's": {
			"connection {\nhost = \"own\"\nport = 1\n}\n" + step(`connection { port = 2 }`) + step(`connection { user = "ops" }`), "main ops@own:1 root@own:2",
		},
		"with a step's port":     {own + toBalancer + step(`connection { port = 2 }`), "main root@own:2"},
		"with the target's port": {own + "target \"t\" {\nconnection { port = 3 }\n" + toBalancer + "}", "t root@own:3"},
		"of a destroy step":      {step("when = destroy", `connection { host = "lb" }`) + echo(`"x"`), "main root@lb:22"},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, mainFile(c.source))
			got, diags := hostsHere(t, hclspec.Options{})
			wantDiags(t, diags)
			equal(t, got, []string{c.want})
		})
	}
}

func TestSelectingHosts(t *testing.T) {
	enter(t, files{
		"main.prov.hcl": `
target "w" {
  count = 30
  connection { host = "w${count.index}" }
  provisioner "remote-exec" { script = "missing-${var.unset}.sh" }
}
target "local" {
  provisioner "local-exec" {
    command = "find-it"
    capture = "ip"
  }
}
target "found" {
  connection { host = target.local.captured.ip }
  provisioner "wait" {}
}`,
		"main.tf": `
resource "t_x" "vm" {
  count = 2
  connection { host = "${self.id}${count.index}" }
}
resource "t_x" "bare" {}`,
		"state.json": stateOf("t_x.vm[0]", "t_x.vm[1]", "t_x.bare"),
	})
	for _, c := range []struct{ targets, excludes, want, diag string }{
		{targets: "w[3] local", want: "w[3] root@w3:22"},
		{targets: "t_x.vm", excludes: "t_x.vm[0]", want: "t_x.vm[1] root@i1:22"},
		{targets: "t_x.vm w[0] w[1]", excludes: "w[1] t_x.vm[1]", want: "w[0] root@w0:22, t_x.vm[0] root@i0:22"},
		{excludes: "w found"},
		{excludes: "w", diag: "The connection of found needs a value that only a run gives"},
		{targets: "t_x.bare", diag: "give t_x.bare no connection block"},
		{targets: "t_x.mv", diag: "The nearest addresses are:\n  t_x.vm"},
		{targets: "w[290]", diag: "w[290] matches nothing. The instances of w are: w[20], w[29],"},
		{targets: "w", excludes: "fuond", diag: `fuond matches nothing. Did you mean "found"?`},
		{targets: "w", excludes: "t_x.vm", diag: "t_x.vm matches nothing"},
	} {
		got, diags := hostsHere(t, hclspec.Options{State: "state.json", Targets: strings.Fields(c.targets), Excludes: strings.Fields(c.excludes)})
		equal(t, strings.Join(got, ", "), c.want)
		if c.diag == "" {
			wantDiags(t, diags)
		} else {
			wantDiags(t, diags, c.diag)
		}
	}
}

func TestAPlanNamesAHostThatItsStepsUse(t *testing.T) {
	const toBalancer = "provisioner \"wait\" {\nconnection { host = \"lb\" }\n}\n"
	p := planOf(t, anyHost+toBalancer+`provisioner "wait" {}`, hclspec.Options{})
	equal(t, p.Targets[0].Instances[0].Host.Host, "h")

	// No step uses this connection, so Terraform must not be asked for it.
	enter(t, files{"main.tf": `resource "t_x" "vm" {}`, "main.prov.hcl": "connection { host = t_x.vm.id }" + echo(`"x"`), "state.json": "broken"})
	p = planHere(t, hclspec.Options{State: "state.json"})
	equal(t, p.Targets[0].Instances[0].Host, nil)
}

func TestAnExcludedHostIsSparedThroughEveryInstance(t *testing.T) {
	enter(t, mainFile(`
target "base" {
  for_each = toset(["db", "web"])
  connection { host = each.key }
}
target "db" {
  connection {
    host = "db"
    user = "postgres"
  }
}`))
	got, diags := hostsHere(t, hclspec.Options{Excludes: []string{"db"}})
	wantDiags(t, diags, `warning: More instances are left out: These have the same host as an instance that -exclude names: base["db"].`)
	equal(t, got, []string{`base["web"] root@web:22`})
}

func TestHostsCanMaskWhatTheirStepsHold(t *testing.T) {
	enter(t, mainFile(anyHost+`
locals { token = sensitive("tok-abcdefgh") }
provisioner "remote-exec" { inline = [var.unset] }
provisioner "file" {
  content     = "${local.token} ${base64encode(local.token)}"
  destination = "conf"
}`))
	loader := hclspec.NewLoader(hclspec.Options{MaskSteps: true})
	_, diags := loader.Hosts(t.Context())
	wantDiags(t, diags)
	equal(t, loader.Secrets().Mask("a tok-abcdefgh b dG9rLWFiY2RlZmdo"), "a (sensitive value) b (sensitive value)")
}

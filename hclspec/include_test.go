package hclspec_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
)

func include(name, source, arguments string) string {
	return fmt.Sprintf("\ninclude %q {\n  source = %q\n  %s\n}\n", name, source, arguments)
}

func TestIncludedStepsStandInItsPlace(t *testing.T) {
	enter(t, files{
		"roles/main.prov.hcl": `
variable "user" { default = "the caller's" }
locals { greeting = "the caller's" }
target "web" {
  for_each = { a = 1, b = 2 }
  connection { host = each.key }` + echo(`"first"`) +
			include("base", "../base", `inputs = { user = "ops${each.value}", ports = ["80"] }`) +
			include("off", "../base", "enabled = each.key == \"b\"\ninputs = merge({ user = { b = \"second\" }[each.key] }, {})") +
			echo(`"last ${var.user} ${local.greeting}"`) + "}",
		"base/1.prov.hcl": `
variable "user" { type = string }
variable "ports" {
  type    = list(number)
  default = []
}
locals { greeting = "hello ${var.user}" }
provisioner "remote-exec" { inline = ["${local.greeting} ${jsonencode(var.ports)} ${path.module}"] }`,
		"base/2.prov.hcl":       include("users", "${path.module}/users", `inputs = { names = [var.user] }`),
		"base/users/u.prov.hcl": "variable \"names\" {}\n" + `dynamic "provisioner" {` + "\nfor_each = var.names\nlabels = [\"local-exec\"]\n" + `content { command = "add ${provisioner.value} ${path.module}" }` + "\n}",
	})
	p := planHere(t, hclspec.Options{Paths: []string{"roles"}})
	equal(t, outline(p), []string{
		`web["a"]: first`, `web["a"]: a hello ops1 [80] base`, `web["a"]: add ops1 base/users`, `web["a"]: last the caller's the caller's`,
		`web["b"]: first`, `web["b"]: b hello ops2 [80] base`, `web["b"]: add ops2 base/users`,
		`web["b"]: b hello second [] base`, `web["b"]: add second base/users`, `web["b"]: last the caller's the caller's`,
	})
	in := p.Targets[0].Instances[0]
	equal(t, in.File, "main.prov.hcl")
	equal(t, in.Steps[2].Source.Block, `include "base.users"`)
	wantDiags(t, hclspec.NewLoader(hclspec.Options{Paths: []string{"roles"}}).Validate())
}

func TestIncludesHaveTheirOwnNames(t *testing.T) {
	step := func(arguments string) string { return "\nprovisioner \"local-exec\" {\n" + arguments + "\n}\n" }
	enter(t, files{
		"main.prov.hcl": step("name = \"conf\"\ncommand = \"x\"\ncapture = \"out\"") +
			include("a", "./base", `inputs = { given = "from ${captured.out}", plain = "p" }`) +
			include("b", "./base", `inputs = { given = "constant", plain = "p" }`) +
			include("off", "./base", "enabled = false\ninputs = { given = 1, plain = 2 }") +
			step("command = captured.out\non_change = [\"a\", \"off\", \"conf\"]"),
		"base/base.prov.hcl": "variable \"given\" {}\nvariable \"plain\" {}\nlocals { both = \"${var.given}, ${captured.out}\" }" +
			step("name = \"conf\"\ncommand = var.plain\ncapture = \"out\"") + step("command = local.both\non_change = [\"conf\"]"),
	})
	p := planHere(t, hclspec.Options{})
	equal(t, outline(p), []string{"main: x", "main: p", "main: (needs main.out main.a.out)", "main: p", "main: (needs main.b.out)", "main: (needs main.out)"})

	in := p.Targets[0].Instances[0]
	var names []string
	for _, s := range in.Steps {
		names = append(names, fmt.Sprint(s.Names(), s.OnChange))
	}
	equal(t, names, []string{"[conf] []", "[a.conf a] []", "[a] [a.conf]", "[b.conf b] []", "[b] [b.conf]", "[] [a off conf]"})

	resolved, err := in.Steps[2].Pending.Resolver.Resolve(map[plan.CaptureRef]string{{Instance: in, Name: "out"}: "outer", {Instance: in, Name: "a.out"}: "inner"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, resolved.LocalExec.Command, "from outer, inner")
}

func TestAnInputIsPartOfAPendingStepsIdentity(t *testing.T) {
	identity := func(input string) string {
		enter(t, files{
			"main.prov.hcl":      "provisioner \"local-exec\" {\ncommand = \"x\"\ncapture = \"out\"\n}" + include("a", "./base", "inputs = { given = "+input+" }"),
			"base/base.prov.hcl": "variable \"given\" {}\nlocals { given = var.given }" + echo("local.given"),
		})
		return planHere(t, hclspec.Options{}).Targets[0].Instances[0].Steps[1].Pending.Identity
	}
	first := identity(`"one ${captured.out}"`)
	if first != identity(`"one ${captured.out}"`) || first == identity(`"two ${captured.out}"`) {
		t.Error("the identity does not follow the input")
	}
}

func TestAStepKeepsItsFingerprintInAnInclude(t *testing.T) {
	const steps = `
provisioner "local-exec" {
  name    = "find"
  command = "x"
  capture = "disk"
}
provisioner "local-exec" {
  command   = "y"
  on_change = ["find"]
}
provisioner "local-exec" { command = "mkfs ${captured.disk}" }`
	fingerprinted := func(all files) (parts []string) {
		enter(t, all)
		for _, step := range planHere(t, hclspec.Options{}).Targets[0].Instances[0].Steps {
			if step.Pending != nil {
				parts = append(parts, step.Pending.Identity)
				continue
			}
			for _, argument := range kinds.Arguments(step.Kind) {
				if argument.Effects != nil {
					parts = append(parts, fmt.Sprint(argument.Effects(step)))
				}
			}
		}
		return parts
	}
	equal(t, fingerprinted(files{"main.prov.hcl": include("a", "./base", ""), "base/base.prov.hcl": steps}), fingerprinted(mainFile(steps)))
}

func TestInputsAtTheEndOfAMergeStandAlone(t *testing.T) {
	identity := func(motd string) string {
		enter(t, files{
			"main.prov.hcl": "provisioner \"local-exec\" {\ncommand = \"x\"\ncapture = \"out\"\n}" +
				include("a", "./base", `inputs = merge(tomap({ motd = "`+motd+`", token = "overridden" }), { token = captured.out })`),
			"base/base.prov.hcl": "variable \"motd\" {}\nvariable \"token\" {}" + echo("var.token") + echo("var.motd"),
		})
		p := planHere(t, hclspec.Options{})
		equal(t, outline(p), []string{"main: x", "main: (needs main.out)", "main: " + motd})
		return p.Targets[0].Instances[0].Steps[1].Pending.Identity
	}
	equal(t, identity("one"), identity("two"))
}

func TestAnIncludeBesideALinkedFolder(t *testing.T) {
	enter(t, files{
		"main.prov.hcl": include("a", "./linked", ""), "shared/base/b.prov.hcl": include("b", "../inner", ""), "shared/inner/i.prov.hcl": echo("path.module"),
	})
	if err := os.Symlink("shared/base", "linked"); err != nil {
		t.Skip("this system makes no links:", err)
	}
	equal(t, outline(planHere(t, hclspec.Options{})), []string{"main: shared/inner"})
}

func TestEachInstanceOfAnIncludeHasItsOwnRandomValues(t *testing.T) {
	enter(t, files{
		"main.prov.hcl":      "target \"t\" {\ncount = 2" + include("a", "./base", "inputs = { given = uuid() }") + "}",
		"base/base.prov.hcl": "variable \"given\" {}\nlocals { own = uuid() }" + strings.Repeat(echo("var.given")+echo("local.own"), 2),
	})
	distinct := map[string]int{}
	for _, line := range outline(planHere(t, hclspec.Options{})) {
		_, id, _ := strings.Cut(line, ": ")
		distinct[id]++
	}
	for id, n := range distinct {
		if len(distinct) != 4 || n != 2 {
			t.Errorf("%s is one of %d values and in %d steps, want one of 4 and in 2", id, len(distinct), n)
		}
	}
}

func TestIncludeMistakes(t *testing.T) {
	const base = `
variable "user" { type = string }
variable "port" {
  type    = number
  default = 22
  validation {
    condition     = var.port > 0
    error_message = "No such port."
  }
}
provisioner "local-exec" {
  name    = "conf"
  command = var.user
  capture = "inner"
}`
	const user = `inputs = { user = "u" }`
	watcher := func(name string) string {
		return "\nprovisioner \"local-exec\" {\ncommand = \"x\"\non_change = [\"" + name + "\"]\n}\n"
	}
	for want, main := range map[string]string{
		"Included folder not found: stat nowhere":                    include("a", "./nowhere", ""),
		"name its folder under .terraform/modules":                   include("a", "git::https://example.com/base", ""),
		"base/base.prov.hcl is a file":                               include("a", "./base/base.prov.hcl", ""),
		"There is no *.prov.hcl file in empty":                       include("a", "./empty", ""),
		"It must be the path of a folder, written out":               include("a", "${var.where}", ""),
		`needs the argument "source"`:                                `include "a" {}`,
		"includes the next: . -> .":                                  include("a", ".", ""),
		"includes the next: ping -> pong -> ping":                    include("a", "./ping", ""),
		"includes the next: linked -> linked":                        include("a", "./linked", ""),
		"Too many includes":                                          include("a", "./wide0", ""),
		`declares no variable "usr". Did you mean "user"?`:           include("a", "./base", `inputs = { user = "u", usr = "u" }`),
		`declares no variable "zone". Its variables are: port, user`: include("a", "./base", `inputs = merge(tomap({ zone = 1 }), { user = "u" })`),
		`Missing input: The variable "user" at base/base.prov.hcl`:   include("a", "./base", ""),
		`Add it: inputs = { user = ... }`:                            include("a", "./base", "inputs = merge({})"),
		"no variable for a key of this sensitive value":              include("a", "./base", `inputs = sensitive({ user = "u", hunter2 = 1 })`),
		"Invalid value for inputs":                                   include("a", "./base", `inputs = ["u"]`),
		"include.a.var.port from the include block does not suit":    include("a", "./base", `inputs = { user = "u", port = "ssh" }`),
		"No such port.":                            include("a", "./base", `inputs = { user = "u", port = 0 }`),
		`named "a" is already defined`:             include("a", "./base", user) + include("a", "./base", user),
		"enabled takes a bool":                     include("a", "./base", user+"\nenabled = \"perhaps\""),
		"a connection block cannot stand here":     include("a", "./connected", ""),
		"This folder does not declare var.outer":   "variable \"outer\" { default = 1 }" + include("a", "./peeking", ""),
		"This folder does not declare self":        include("a", "./selfish", ""),
		`has capture = "inner"`:                    include("a", "./base", user) + echo("captured.inner"),
		`No step of this target is named "conf"`:   include("a", "./base", user) + watcher("conf"),
		`No step of this target is named "a.conf"`: include("a", "./base", user) + watcher("a.conf"),
		`"a" is the later include`:                 watcher("a") + include("a", "./base", user),
		`are both named "conf"`:                    include("conf", "./base", user) + "provisioner \"local-exec\" {\nname = \"conf\"\ncommand = \"x\"\n}" + watcher("conf"),
	} {
		t.Run(want, func(t *testing.T) {
			all := files{
				"main.prov.hcl": main, "base/base.prov.hcl": base, "empty/README": "",
				"ping/p.prov.hcl": include("b", "../pong", ""), "pong/p.prov.hcl": include("c", "../ping", ""),
				"linked/l.prov.hcl": include("b", "./again", ""), "connected/c.prov.hcl": anyHost,
				"peeking/p.prov.hcl": echo("var.outer"), "selfish/s.prov.hcl": echo("self.id"), "wide30/w.prov.hcl": "",
			}
			for i := range 30 {
				next := fmt.Sprint("../wide", i+1)
				all[fmt.Sprintf("wide%d/w.prov.hcl", i)] = include("x", next, "") + include("y", next, "")
			}
			enter(t, all)
			if err := os.Symlink(".", "linked/again"); err != nil {
				t.Skip("this system makes no links:", err)
			}
			wantDiags(t, diagsHere(t, hclspec.Options{}), want)
			wantDiags(t, hclspec.NewLoader(hclspec.Options{}).Validate(), want)
		})
	}
}

package eval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/hclspec/internal/inputs"
)

func TestReferences(t *testing.T) {
	scope := open(t, unpack(t, "cloud.txtar"), nil).root.scope()
	for src, want := range map[string]string{
		`var.disks`:      `[{"kind":"ssd","size":10}]`,
		`var["ports"]`:   `[1,2]`,
		`var.password`:   `sensitive "hunter2"`,
		`var.overridden`: `"override"`,
		`var.required`:   `! var.required in the root module has no value and no default. Give it with -var`,
		`var.port`:       `! Port 0 is too low.`,
		`var.pasword`:    `! Did you mean "password"?`,
		`var`:            `! cannot be used whole`,

		`local.ips`:     `["192.0.2.1","192.0.2.2"]`,
		`local.json`:    `"OVERRIDE"`,
		`local.flavour`: `"tofu"`,
		`local.twice`:   `! is also declared at`,
		`local.arn`:     `! provider::aws::arn_parse cannot be called: provider hashicorp/aws is not installed`,

		`local.partly.known`:                          `"k"`,
		`local.partly[lower("KNOWN")]`:                `"k"`,
		`keys(local.partly)`:                          `["known","lost","region","secret"]`,
		`local.partly.secret`:                         `! exists only while Terraform runs`,
		`try(local.partly.lost, "caught")`:            `! var.required in the root module has no value`,
		`can(local.partly.region)`:                    `! provider::aws::region cannot be called`,
		`local.branch`:                                `"taken"`,
		`local.encoded`:                               `"{\n  a = 1\n}"`,
		`[for m in [module.app.eu] : m.ip]`:           `["10.0.0.1"]`,
		`try(module.registry.nick, "none")`:           `"none"`,
		`can(module.counted[1].nick)`:                 `false`,
		`module.escaped.size`:                         `"inner"`,
		`[try(module.off.size, "none"), aws_eip.off]`: `["none",null]`,
		`local.ephemeral`:                             `! ephemeral.aws_secret.key exists only while Terraform runs`,

		`aws_instance.web[1].password`:                 `sensitive "p1"`,
		`resource.aws_instance.web.0.public_ip`:        `"192.0.2.1"`,
		`keys(aws_instance.node)`:                      `["a","gone"]`,
		`data.aws_subnets.all.ids`:                     `["a","b"]`,
		`[aws_eip.none, aws_eip.empty]`:                `[[],{}]`,
		`try(aws_eip.none[0].id, "none")`:              `"none"`,
		`aws_eip.counted_since[0].id`:                  `"e"`,
		`aws_eip.unapplied.id`:                         `! aws_eip.unapplied is declared, but is not in the state`,
		`aws_instance.wbe`:                             `! Did you mean "aws_instance.web"?`,
		`[path.module, path.root, convert(1, string)]`: `[".",".","1"]`,
		`terraform.workspace`:                          `"default"`,
		`self.id`:                                      `! self has no value here`,

		`module.app["eu"].ip`:                      `"10.0.0.1"`,
		`[module.app.us.size, module.app.eu.ip]`:   `["2","10.0.0.1"]`,
		`module.app["us"].ip`:                      `! module.app["us"].aws_instance.db is declared, but is not in the state`,
		`module.app[lower("EU")].size`:             `"1"`,
		`module.counted[*].size`:                   `["0","1"]`,
		`module.counted.*.size[1]`:                 `"1"`,
		`values(module.app)[*].size`:               `["1","2"]`,
		`{ for k, m in module.app : k => m.size }`: `{"eu":"1","us":"2"}`,
		`module.counted[0].secret`:                 `sensitive "s3cret"`,
		`module.counted[0].inner`:                  `"modules/inner"`,
		`module.counted[0].sise`:                   `! Did you mean "size"?`,
		`jsonencode(module.app["eu"])`:             `! provider::aws::region`,
		`module.registry`:                          `{"path":".terraform/modules/registry"}`,
		`module.registry[lower("PATH")]`:           `".terraform/modules/registry"`,
		`module.missing.x`:                         `! run "terraform init"`,
		`module.loop.ips`:                          `! leads back to the root module`,
	} {
		check(t, src, show(t, scope, src), want)
	}
	check(t, "a cycle", show(t, scope, "local.a"), "! local.a -> local.b -> local.a")
}

func TestWhatIsNotReferencedIsNotRead(t *testing.T) {
	dir := unpack(t, "cloud.txtar")
	write(t, dir, "broken.tf", "locals {")
	write(t, dir, "terraform.tfvars", "= broken")
	t.Chdir(dir)
	source := serve(&inputs.Sources{Terraform: &inputs.Terraform{Program: "terraform"}, StatePath: "nowhere.json"})
	scope := source.root.scope()
	check(t, "a local", show(t, scope, "local.flavour"), `"terraform"`)
	if files := source.evaluator.Parser.Files(); len(files) != 5 {
		t.Errorf("%d files were read, want the root module's five", len(files))
	}
	check(t, "a name that may be in the broken file", show(t, scope, "local.other"), "! Unclosed configuration block")
	check(t, "state", show(t, scope, "local.ips"), "! Cannot read Terraform's state")
}

func TestRootVariablePrecedence(t *testing.T) {
	dir := unpack(t, "cloud.txtar")
	var environ []string
	var vars []inputs.Assignment
	file := func(name, content string) func() {
		return func() { write(t, dir, name, content) }
	}
	for i, layer := range []struct {
		origin string
		add    func()
	}{
		{"TF_VAR_layered", func() { environ = []string{"TF_VAR_layered=0"} }},
		{"terraform.tfvars", file("terraform.tfvars", "layered = \"1\"\nnever_null = null\npassword = [\"hunter3\"]")},
		{"terraform.tfvars.json", file("terraform.tfvars.json", `{"layered": "2"}`)},
		{"a.auto.tfvars.json", file("a.auto.tfvars.json", `{"layered": "3"}`)},
		{"b.auto.tfvars", file("b.auto.tfvars", `layered = "4"`)},
		{"TFPROV_VAR_layered", func() { environ = append(environ, "TFPROV_VAR_layered=5") }},
		{"-var", func() { vars = flags("layered=early", "layered=6") }},
	} {
		layer.add()
		source := open(t, dir, environ, vars...)
		check(t, layer.origin, show(t, source.root.scope(), "[var.layered, var.never_null]"), fmt.Sprintf(`["%d","fallback"]`, i))
		equal := cmp.Equal(source.Origins(), map[string]string{"layered": layer.origin, "never_null": "its default"})
		if !equal {
			t.Errorf("%s: the origins are %v", layer.origin, source.Origins())
		}
	}
	if got := show(t, open(t, dir, nil).root.scope(), "var.password"); !strings.Contains(got, "string is required") || strings.Contains(got, "hunter3") {
		t.Errorf("a secret of the wrong type gave %s", got)
	}
}

func flags(args ...string) (all []inputs.Assignment) {
	for _, arg := range args {
		a, _ := inputs.ParseVar(arg)
		all = append(all, a)
	}
	return all
}

func TestSecretsAreRegisteredWhereTheyEnter(t *testing.T) {
	source := open(t, unpack(t, "cloud.txtar"), nil)
	show(t, source.root.scope(), "[length(var.password), var.disks, length(module.counted[0].secret)]")
	for text, want := range map[string]bool{"hunter2": true, "s3cret": true, "ssd": false} {
		if got := source.evaluator.Tracker.IsSecret(text); got != want {
			t.Errorf("IsSecret(%q) = %t", text, got)
		}
	}
}

func TestLongChainsEnd(t *testing.T) {
	dir := t.TempDir()
	var src strings.Builder
	for i := range maxDepth + 1 {
		fmt.Fprintf(&src, "l%d = local.l%d + local.l%[2]d\n", i, i+1)
	}
	write(t, dir, "main.tf", "locals {\n"+src.String()+"}\nmodule \"m\" {\n source = \"./m\"\n count = 1e9\n}")
	scope := open(t, dir, nil).root.scope()
	check(t, "locals", show(t, scope, "local.l0"), "! References are too deep")
	check(t, "count", show(t, scope, "module.m"), "! Too many instances")
}

package tfmodule

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/inputs"
)

func TestReferences(t *testing.T) {
	scope := New(options(unpack(t, "cloud.txtar"))).Scope()
	var evaluations sync.WaitGroup
	for src, want := range map[string]string{
		`var.disks`:      `[{"kind":"ssd","size":10}]`,
		`var["ports"]`:   `[1,2]`,
		`var.password`:   `sensitive "hunter2"`,
		`var.overridden`: `"override"`,
		`var.required`:   `! var.required in the root module has no value and no default. Give it with -var`,
		`var.port`:       `! Port 0 is too low.`,
		`var.pasword`:    `! Did you mean "password"?`,
		`var`:            `! must be followed by a name`,

		`local.ips`:       `["192.0.2.1","192.0.2.2"]`,
		`local.json`:      `"OVERRIDE"`,
		`local.flavour`:   `"tofu"`,
		`local.twice`:     `! is also declared at`,
		`local.arn`:       `! provider::aws::arn_parse is computed by a provider`,
		`local.ephemeral`: `! ephemeral.aws_secret.key exists only while Terraform runs`,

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
		evaluations.Go(func() { check(t, src, show(t, scope, src), want) })
	}
	evaluations.Wait()
	check(t, "a cycle", show(t, scope, "local.a"), "! local.a -> local.b -> local.a")
}

func TestWhatIsNotReferencedIsNotRead(t *testing.T) {
	opts := options(unpack(t, "cloud.txtar"))
	write(t, opts.Terraform.Dir, "broken.tf", "locals {")
	write(t, opts.Terraform.Dir, "terraform.tfvars", "= broken")
	opts.Terraform.Program = "terraform"
	calls := 0
	opts.State = func() (*inputs.State, error) { calls++; return nil, errors.New("no backend") }
	root := New(opts)
	check(t, "a local", show(t, root.Scope(), "local.flavour"), `"terraform"`)
	if files := opts.Parser.Files(); calls != 0 || len(files) != 5 {
		t.Errorf("%d calls for state, and %d files read", calls, len(files))
	}
	check(t, "a name that may be in the broken file", show(t, root.Scope(), "local.other"), "! Unclosed configuration block")
	check(t, "state", show(t, root.Scope(), "[local.ips, aws_eip.none]"), "! Cannot read Terraform's state: no backend")
	if names, diags := root.Names(Output); calls != 1 || !cmp.Equal(names, []string{"ips"}) || !diags.HasErrors() || !root.Declares(Local, "json") || root.Declares(Variable, "json") {
		t.Errorf("%d calls for state; outputs %v, %v", calls, names, diags)
	}
}

func TestRootVariablePrecedence(t *testing.T) {
	opts := options(unpack(t, "cloud.txtar"))
	file := func(name, content string) func() {
		return func() { write(t, opts.Terraform.Dir, name, content) }
	}
	for i, layer := range []struct {
		origin string
		add    func()
	}{
		{"TF_VAR_layered", func() { opts.Terraform.Environ = []string{"TF_VAR_layered=0"} }},
		{"terraform.tfvars", file("terraform.tfvars", "layered = \"1\"\nnever_null = null\npassword = [\"hunter3\"]")},
		{"terraform.tfvars.json", file("terraform.tfvars.json", `{"layered": "2"}`)},
		{"a.auto.tfvars.json", file("a.auto.tfvars.json", `{"layered": "3"}`)},
		{"b.auto.tfvars", file("b.auto.tfvars", `layered = "4"`)},
		{"-var", func() { opts.Vars = flags("layered=early", "layered=5") }},
		{"output", func() {
			opts.Override = func(name string, _ cty.Type) (cty.Value, string, hcl.Diagnostics) {
				return map[string]cty.Value{"layered": cty.StringVal("6")}[name], "output", nil
			}
		}},
	} {
		layer.add()
		root := New(opts)
		check(t, layer.origin, show(t, root.Scope(), "[var.layered, var.never_null]"), fmt.Sprintf(`["%d","fallback"]`, i))
		if used := root.UsedVariables(); len(used) != 2 || !strings.HasSuffix(used[0].Origin, layer.origin) || used[1].Origin != "its default" {
			t.Errorf("%s: the origins are %v", layer.origin, used)
		}
	}
	if got := show(t, New(opts).Scope(), "var.password"); !strings.Contains(got, "is not of type string") || strings.Contains(got, "hunter3") {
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

func TestSecretsAreAnnouncedOnce(t *testing.T) {
	opts := options(unpack(t, "cloud.txtar"))
	seen := 0
	opts.OnSensitive = func(cty.Value) { seen++ }
	scope := New(opts).Scope()
	for range 2 {
		show(t, scope, "[var.password, var.disks, local.ips, module.counted[0].secret]")
	}
	if seen != 3 {
		t.Errorf("%d values were announced, want the variable, the resource and the output", seen)
	}
}

func TestLongChainsEnd(t *testing.T) {
	dir := t.TempDir()
	var src strings.Builder
	for i := range maxDepth + 1 {
		fmt.Fprintf(&src, "l%d = local.l%d + local.l%[2]d\n", i, i+1)
	}
	write(t, dir, "main.tf", "locals {\n"+src.String()+"}\nmodule \"m\" {\n source = \"./m\"\n count = 1e9\n}")
	scope := New(options(dir)).Scope()
	check(t, "locals", show(t, scope, "local.l0"), "! References are too deep")
	check(t, "count", show(t, scope, "module.m"), "! Invalid count")
}

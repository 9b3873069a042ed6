package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/textfile"
)

func TestResolve(t *testing.T) {
	root := open(t, unpack(t, "cloud.txtar"), nil)
	const all = `module.app["eu"].aws_instance.db aws_instance.web[0] aws_instance.web[1] aws_instance.node["a"] aws_instance.node["gone"] aws_instance.json`
	for given, want := range map[string]string{
		`aws_instance.json aws_instance.node aws_instance.web[1] aws_instance.web module.app`: all,

		`aws_instance.json module.app["eu"]`: `module.app["eu"].aws_instance.db aws_instance.json`,
		`module.app.aws_instance.db`:         `module.app["eu"].aws_instance.db`,
		`aws_instance.web[1]`:                `aws_instance.web[1]`,
		`aws_instance.wbe`:                   "! The nearest addresses are:\n  aws_instance.web\n",
		`aws_instance.db`:                    "! are:\n  module.app[\"eu\"].aws_instance.db\n",
		`aws_instance.web[2]`:                "! are:\n  aws_instance.web[0]\n  aws_instance.web[1]\n",
		`module.ap`:                          `! module.app["eu"]`,
		`aws_instance.node["a]`:              "! in single quotes",
		`aws_eip.unapplied`:                  "! is declared, but is not in the state",
		`aws_eip.counted_since`:              "! has no provisioners",
		`aws_eip.removed`:                    "! is not declared",
		`module.missing`:                     "! Module is not installed",
	} {
		check(t, given, addresses(root.Resolve(strings.Fields(given), nil)), want)
	}
	listed, warnings := root.List()
	check(t, "List", addresses(listed, warnings), all)
	check(t, "List's warnings", describe(warnings), "! Module is not installed")

	var blocks []string
	for _, r := range listed {
		line := fmt.Sprint(r.Connection != nil)
		for _, block := range r.Provisioners {
			line += " " + block.Labels[0]
		}
		blocks = append(blocks, line)
	}
	check(t, "blocks", strings.Join(blocks, ", "), "false local-exec, true file, false local-exec, true local-exec remote-exec")
	check(t, "module", show(t, listed[0].Instances[0].TerraformScope(), "[self.ip, var.size]"), `["10.0.0.1","1"]`)
	check(t, "count", show(t, listed[1].Instances[1].TerraformScope(), "[count.index, self.public_ip]"), `[1,"192.0.2.2"]`)
	check(t, "each", show(t, listed[2].Instances[0].TerraformScope(), "[each.key, each.value]"), `["a","a"]`)
	check(t, "a key that left", show(t, listed[2].Instances[1].TerraformScope(), "each.key"), `"gone"`)
	check(t, "its value", show(t, listed[2].Instances[1].TerraformScope(), "each.value"), "! has no such key now")
}

func TestOrderFollowsStateAndFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "state.json", `{"version": 4, "resources": [
		{"mode": "managed", "type": "t", "name": "a", "instances": [{"dependencies": ["t.b"]}]},
		{"mode": "managed", "type": "t", "name": "b", "instances": [{}]}]}`)
	for _, c := range []struct{ a, b, want string }{
		{"t.a.id", "1", "t.b t.a"},
		{"t.b.id", "local.a", "! t.b -> t.a -> t.b"},
		{"1", "local.a", "t.a t.b"}, // the files have changed since the apply
	} {
		block := "resource \"t\" %q {\n provisioner \"p\" { x = %s }\n}\n"
		write(t, dir, "main.tf", "locals { a = t.a.id }\n"+fmt.Sprintf(block+block, "a", c.a, "b", c.b))
		check(t, c.a+" and "+c.b, addresses(open(t, dir, nil).Resolve([]string{"t.a", "t.b"}, nil)), c.want)
	}
}

func TestInstances(t *testing.T) {
	full, bare := unpack(t, "cloud.txtar"), t.TempDir()
	if state, err := os.ReadFile(filepath.Join(full, "state.json")); err == nil {
		write(t, bare, "state.json", string(state))
	}
	instances := func(dir, address string) string {
		found, _, diags := open(t, dir, nil).Instances(address, hcl.Range{})
		return addresses([]Resource{{Instances: found}}, diags)
	}
	for _, dir := range []string{full, bare} {
		for address, want := range map[string]string{
			"aws_instance.web":              "aws_instance.web[0] aws_instance.web[1]",
			"module.app.aws_instance.db":    `module.app["eu"].aws_instance.db`,
			"module.missing.aws_instance.x": "module.missing.aws_instance.x",
			"aws_instance.wbe":              "! aws_instance.web",
			"module.app":                    "! is a module",
		} {
			check(t, address, instances(dir, address), want)
		}
		check(t, "a reference", show(t, open(t, dir, nil).root.scope(), "aws_instance.web[*].public_ip"), `["192.0.2.1","192.0.2.2"]`)
	}
	check(t, "count = 0", instances(full, "aws_eip.none"), "")
	check(t, "no files", show(t, open(t, bare, nil).root.scope(), "aws_instance.wbe"), "! nearest addresses")
	write(t, bare, "state.json", "{}")
	check(t, "outputs for state", instances(bare, "aws_instance.web"), "! holds only outputs")
}

// BenchmarkFleet has ten resources in state for each instance that is evaluated.
// The time and memory for each instance should not grow with their number.
func BenchmarkFleet(b *testing.B) {
	for _, n := range []int{100, 1000, 4000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var resources []string
			add := func(kind, name, index string) {
				resources = append(resources, fmt.Sprintf(`{"mode":"managed","type":%q,"name":%q,%s"values":{"ip":"192.0.2.1","key":"k"},"sensitive_values":{"key":true}}`, kind, name, index))
			}
			for i := range n {
				add("aws_instance", "web", fmt.Sprintf(`"index":%d,`, i))
				add("null_resource", "setup", fmt.Sprintf(`"index":%d,`, i))
			}
			for i := range 8 * n {
				add("aws_eip", fmt.Sprint("e", i), "")
			}
			dir := b.TempDir()
			write(b, dir, "state.json", `{"format_version":"1.0","values":{"root_module":{"resources":[`+strings.Join(resources, ",")+`]}}}`)
			write(b, dir, "main.tf", "resource \"null_resource\" \"setup\" {\n provisioner \"file\" {}\n}")
			expr, _ := textfile.ParseExpression(`"${aws_instance.web[count.index].ip} ${self.ip}"`, "benchmark")
			b.ReportAllocs()
			for b.Loop() {
				listed, diags := open(b, dir, nil).List()
				if diags.HasErrors() {
					b.Fatal(diags)
				}
				for _, instance := range listed[0].Instances {
					if _, diags := instance.TerraformScope().Eval(expr); diags.HasErrors() {
						b.Fatal(diags)
					}
				}
			}
		})
	}
}

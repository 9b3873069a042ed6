package hclspec_test

import (
	"fmt"
	"slices"
	"testing"

	"tfprov/hclspec"
)

const fleet = `
target "worker" {
  for_each   = ["b", "a", "a"]
  depends_on = [target.server, aws_instance.web, module.net]
  connection { host = each.value }
  provisioner "remote-exec" { inline = ["join ${each.key}"] }
  provisioner "remote-exec" {
    when   = destroy
    inline = ["leave"]
  }
}
target "server" {
  count = 2
  provisioner "local-exec" { command = "init ${count.index}" }
  provisioner "local-exec" {
    when    = destroy
    command = "stop"
  }
}
provisioner "local-exec" { command = "last" }
`

func TestSelection(t *testing.T) {
	servers := []string{"server[0]: init 0", "server[1]: init 1"}
	for _, c := range []struct {
		name string
		opts hclspec.Options
		want []string
	}{
		{"all", hclspec.Options{}, append(servers, `worker["a"]: a join a`, `worker["b"]: b join b`, "main: last")},
		{"destroy", hclspec.Options{Destroy: true}, []string{`worker["a"]: a leave`, `worker["b"]: b leave`, "server[0]: stop", "server[1]: stop"}},
		{"target", hclspec.Options{Targets: []string{"target.server", "server[0]"}}, servers},
		{"instances", hclspec.Options{Targets: []string{`worker["b"]`, "server[1]"}}, []string{"server[1]: init 1", `worker["b"]: b join b`}},
		{"quotes eaten", hclspec.Options{Targets: []string{"worker[a]"}}, []string{`worker["a"]: a join a`}},
	} {
		t.Run(c.name, func(t *testing.T) { equal(t, outline(planOf(t, fleet, c.opts)), c.want) })
	}
	enter(t, mainFile(fleet))
	wantDiags(t, diagsHere(t, hclspec.Options{Targets: []string{"workr", "server[2]"}}), `Did you mean "worker"?`, "are: server[0], server[1]")
}

func TestOnlyWhatIsSelectedIsEvaluated(t *testing.T) {
	p := planOf(t, `
target "a" {
  for_each = { good = { x = 1 }, bad = {} }
  provisioner "local-exec" { command = each.value.x }
  provisioner "local-exec" {
    when    = destroy
    command = var.missing
  }
  provisioner "local-exec" {
    enabled = false
    command = var.missing
  }
}
target "b" { count = var.missing }`, hclspec.Options{Targets: []string{`a["good"]`}})
	equal(t, outline(p), []string{`a["good"]: 1`, `a["good"]: (disabled)`})
}

func TestFilesAreTargetsWithTheirOwnConnection(t *testing.T) {
	step := `provisioner "remote-exec" { inline = ["x"] }`
	enter(t, files{
		"20 db.prov.hcl": "connection { host = \"db\" }\n" + step, "10-web.prov.hcl": "connection { host = \"web\" }\n" + step,
		".#editor.prov.hcl": "{", "other.hcl": "{",
	})
	p := planHere(t, hclspec.Options{})
	equal(t, outline(p), []string{"10-web: web x", "20 db: db x"})
	equal(t, p.Targets[1].Instances[0].File, "20 db.prov.hcl")
	write(t, "30.prov.hcl", step)
	wantDiags(t, diagsHere(t, hclspec.Options{}), "Missing connection")
	wantDiags(t, diagsHere(t, hclspec.Options{Paths: []string{"30"}}), "Did you mean 30.prov.hcl?")
	wantDiags(t, diagsHere(t, hclspec.Options{Paths: []string{t.TempDir()}}), "No configuration files")
}

func TestResourceBlocksAreCutWhole(t *testing.T) {
	source := `
resource "null_resource" "late" {
  triggers   = { n = 1, from = terraform_data.early[0].output.v }
  depends_on = [aws_instance.web, null_resource.elsewhere]
  provider   = null.other
  lifecycle { replace_triggered_by = [aws_instance.web] }
  provisioner "local-exec" { command = "${self.triggers.n} ${self.triggers.from}" }
}
resource "terraform_data" "early" {
  count            = 1
  input            = { v = "in" }
  triggers_replace = [var.rev]
  provisioner "local-exec" { command = "${self.input.v} ${self.output.v} ${self.triggers_replace[0]}" }
  provisioner "local-exec" { command = self.id }
}`
	first := planOf(t, source, hclspec.Options{Vars: vars("rev=1")})
	lines := outline(first)
	equal(t, []string{lines[0], lines[2]}, []string{"terraform_data.early[0]: in in 1", "null_resource.late: 1 in"})
	equal(t, firstStep(first).Source.Block, `resource "terraform_data" "early"`)
	equal(t, outline(planHere(t, hclspec.Options{Vars: vars("rev=1")})), lines)

	second := planHere(t, hclspec.Options{Vars: vars("rev=2")})
	if outline(second)[1] == lines[1] || second.Targets[0].Instances[0].Triggers == first.Targets[0].Instances[0].Triggers {
		t.Error("a changed trigger must change the id and the triggers")
	}
}

func TestBatches(t *testing.T) {
	for serial, want := range map[string]int{"3": 3, `"3"`: 3, `"25%"`: 2, `"1%"`: 1, `"100%"`: 10, "null": 0} {
		p := planOf(t, "target \"a\" {\ncount = 10\nmax_fail_percentage = 12.5\nserial = "+serial+echo("1")+"}", hclspec.Options{})
		equal(t, p.Targets[0].Serial, want)
		equal(t, p.Targets[0].MaxFailPercentage, 12.5)
	}
}

func TestShardsPartitionAndAreStable(t *testing.T) {
	enter(t, mainFile(`target "a" {
  for_each = [for i in range(var.n) : "h${i}"]`+echo("1")+"}\ntarget \"b\" {\ncount = 7"+echo("1")+"}"+echo("1")))
	var all []string
	for i := 1; i <= 3; i++ {
		part := outline(planHere(t, hclspec.Options{Vars: vars("n=60"), Shard: hclspec.Shard{Index: i, Count: 3}}))
		grown := outline(planHere(t, hclspec.Options{Vars: vars("n=70"), Shard: hclspec.Shard{Index: i, Count: 3}}))
		if len(part) < 12 || slices.ContainsFunc(part, func(line string) bool { return !slices.Contains(grown, line) }) {
			t.Errorf("shard %d is %q, and with more hosts %q", i, part, grown)
		}
		all = append(all, part...)
	}
	equal(t, slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(outline(planHere(t, hclspec.Options{Vars: vars("n=60")})))))
	wantDiags(t, diagsHere(t, hclspec.Options{Shard: hclspec.Shard{Index: 4, Count: 3}}), "Invalid shard")
}

func TestShardRefusesWhatItWouldBreak(t *testing.T) {
	source := `
target "a" {
  count  = 4
  serial = 2 #! Cannot shard
  provisioner "local-exec" {
    command = "x"
    capture = "v"
  }
}
provisioner "local-exec" { command = target.a[0].captured.v } #! Cannot shard`
	enter(t, mainFile(source))
	for i := 1; i <= 2; i++ {
		wantMarked(t, source, diagsHere(t, hclspec.Options{Shard: hclspec.Shard{Index: i, Count: 2}}))
	}
}

func TestDynamicProvisioners(t *testing.T) {
	p := planOf(t, anyHost+echo(`"first"`)+`
dynamic "provisioner" {
  for_each = ["x", "y"]
  labels   = ["remote-exec"]
  content {
    inline = ["${provisioner.key}=${provisioner.value}"]
    connection { host = provisioner.value }
  }
}
dynamic "provisioner" {
  for_each = { a = "local-exec", b = "reboot" }
  iterator = it
  labels   = [it.value]
  content { command = it.key == "a" ? "local" : null }
}`, hclspec.Options{})
	equal(t, outline(p), []string{"main: first", "main: x 0=x", "main: y 1=y", "main: local", "main: reboot"})
}

func TestRecordConnection(t *testing.T) {
	source := echo("1") + `
provisioner "wait" {
  enabled = false
  connection { host = "disabled" }
}
provisioner "wait" {
  connection { host = "first" }
}
provisioner "wait" {
  when = destroy
  connection { host = "destroy" }
}`
	for _, destroy := range []bool{false, true} {
		in := planOf(t, source, hclspec.Options{Destroy: destroy}).Targets[0].Instances[0]
		equal(t, in.RecordConnection.Host, "first")
	}
}

func BenchmarkPlanInstances(b *testing.B) {
	for _, n := range []int{1000, 4000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			enter(b, mainFile(fmt.Sprintf(`
locals { hosts = { for pair in setproduct(range(%d), range(100)) : "h${pair[0]}-${pair[1]}" => { pw = sensitive("secret-${pair[0]}-${pair[1]}") } } }
connection { host = each.key }
target "server" {
  for_each = local.hosts
  provisioner "remote-exec" {
    inline  = ["login ${base64encode(local.hosts[each.key].pw)}"]
    capture = "token"
  }
}
target "worker" {
  for_each = local.hosts
  provisioner "remote-exec" { inline = ["join ${target.server[each.key].captured.token}"] }
}`, n/200)))
			b.ReportAllocs()
			for b.Loop() {
				planHere(b, hclspec.Options{})
			}
		})
	}
}

package hclspec_test

import (
	"slices"
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

// waits has a line for each target, in order: its address, and those that it waits for.
func waits(p *plan.Plan) (lines []string) {
	for _, target := range p.Targets {
		var awaited []string
		for _, group := range target.After {
			for _, other := range group.Targets {
				awaited = append(awaited, other.Address)
			}
		}
		slices.Sort(awaited)
		lines = append(lines, strings.TrimSpace(target.Address+": "+strings.Join(slices.Compact(awaited), " ")))
	}
	return lines
}

const localUpAndDown = `
provisioner "local-exec" { command = "up" }
provisioner "local-exec" {
  when    = destroy
  command = "down"
  capture = "word"
}
`

func localTarget(name, arguments string) string {
	return "target \"" + name + "\" {\n" + arguments + localUpAndDown + "}\n"
}

func TestWhatTargetsWaitFor(t *testing.T) {
	chain := localTarget("c", "depends_on = [target.b]") + localTarget("b", "for_each = toset(keys(target.a))") +
		localTarget("a", `for_each = toset(["x"])`) + localTarget("z", "")
	takes := func(from string) string {
		return "\nprovisioner \"local-exec\" {\nwhen = destroy\ncommand = target." + from + ".captured.word\n}"
	}
	for name, c := range map[string]struct {
		source string
		opts   hclspec.Options
		want   []string
	}{
		"a chain":                 {source: chain, want: []string{"a:", "b: a", "c: b", "z:"}},
		"destroyed":               {source: chain, opts: hclspec.Options{Destroy: true}, want: []string{"z:", "c:", "b: c", "a: b"}},
		"through one not chosen":  {source: chain, opts: hclspec.Options{Targets: []string{"c", "a"}}, want: []string{"a:", "c: a"}},
		"through an excluded one": {source: chain, opts: hclspec.Options{Excludes: []string{`b["x"]`}, Destroy: true}, want: []string{"z:", "c:", "a: c"}},
		"through one with no instance": {
			source: localTarget("a", "") + localTarget("b", "count = 0\ndepends_on = [target.a]") + localTarget("c", "depends_on = [target.b]"),
			want:   []string{"a:", "c: a"},
		},
		"a capture turns one link round": {
			source: localTarget("a", "") + localTarget("b", "depends_on = [target.a]"+takes("a")) + localTarget("c", "depends_on = [target.b]"),
			opts:   hclspec.Options{Destroy: true}, want: []string{"c:", "a: c", "b: a c"},
		},
		"a capture moves no target ahead of its dependent": {
			source: localTarget("server", "") + localTarget("worker", "depends_on = [target.server]") + localTarget("dns", takes("server")),
			opts:   hclspec.Options{Destroy: true}, want: []string{"worker:", "server: worker", "dns: server"},
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, waits(planOf(t, c.source, c.opts)), c.want) })
	}
}

func TestWhatResourcesWaitFor(t *testing.T) {
	resource := func(name, arguments string) string {
		return "resource \"t_x\" \"" + name + "\" {\n" + arguments + localUpAndDown + "}\n"
	}
	enter(t, files{
		"main.tf": resource("base", "") + resource("alone", "") + resource("last", "x = module.m[*].out") + `
resource "t_x" "plain" { x = t_x.base.id }
module "m" {
  source = "./m"
  count  = 2
  in     = t_x.plain.id
}`,
		"m/main.tf": resource("first", "x = var.in") + resource("second", "x = local.id") +
			"variable \"in\" {}\nlocals { id = t_x.first.id }\noutput \"out\" { value = t_x.second.id }",
		"state.json": stateOf("t_x.base", "t_x.alone", "t_x.last", "t_x.plain",
			"module.m[0].t_x.first", "module.m[0].t_x.second", "module.m[1].t_x.first", "module.m[1].t_x.second"),
	})
	want := func(opts hclspec.Options, lines ...string) {
		t.Helper()
		opts.State = "state.json"
		p, diags := hclspec.NewLoader(opts).Rerun(t.Context(), []string{"t_x.base", "t_x.alone", "t_x.last", "module.m"})
		wantDiags(t, diags)
		got := strings.NewReplacer("module.", "", "t_x.", "").Replace(strings.Join(waits(p), "\n"))
		equal(t, strings.Split(got, "\n"), lines)
	}
	want(hclspec.Options{}, "alone:", "base:", "m[0].first: base", "m[1].first: base", "m[0].second: m[0].first base", "m[1].second: m[1].first base",
		"last: m[0].first m[0].second m[1].first m[1].second base")
	want(hclspec.Options{Destroy: true, Excludes: []string{"module.m[0]", "module.m[1].t_x.second", "t_x.alone"}},
		"last:", "m[1].first: last", "base: m[1].first last")

	_, diags := rerunHere(t, hclspec.Options{Excludes: []string{"t_x.alnoe"}}, "module.m")
	wantDiags(t, diags, "t_x.alnoe is not in state. The nearest addresses are:\n  t_x.alone")
}

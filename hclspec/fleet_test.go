package hclspec_test

import (
	"fmt"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

// fleetLocals and fleetStep call functions on the whole fleet, in each instance.
const (
	fleetLocals = `
locals {
  zones = { for i, web in aws_instance.web : web.ip => "z${i % 3}" }
}`
	fleetStep = `
  provisioner "remote-exec" {
    inline = [
      "size ${length(aws_instance.web)}",
      "next ${element(aws_instance.web[*].ip, count.index + 1)}",
      "login ${aws_instance.web[count.index].pw}",
      "rank ${index(sort(keys(local.zones)), self.ip)}",
      "zone ${lookup(local.zones, self.ip)} ${try(local.zones["no-${self.ip}"], "none")}",
      "member ${contains(aws_instance.web[*].ip, self.ip)}",
      "peers ${count.index == 0 ? "" : md5(join(",", aws_instance.web[*].ip))}",
      %s
    ]
  }`
)

// A fleetWay is one way to plan [fleetStep].
type fleetWay struct {
	name  string
	rerun bool
	// before are the steps before it, and line is one more in it.
	before, line string
}

var fleetWays = []fleetWay{
	{name: "target"},
	{name: "rerun", rerun: true},
	{
		name:   "captured",
		before: "provisioner \"remote-exec\" {\n inline = [\"token\"]\n capture = \"token\"\n}",
		line:   `"join ${captured.token}",`,
	},
}

func (w fleetWay) enter(tb testing.TB, size int) {
	resources := make([]string, size)
	for i := range resources {
		resources[i] = resourceJSON(fmt.Sprintf("aws_instance.web[%d]", i), "web", fmt.Sprint(i), fmt.Sprint("host", i))
	}
	body := "\nconnection { host = self.ip }\n" + w.before + fmt.Sprintf(fleetStep, w.line) + "\n}"
	all := files{"state.json": stateJSON(resources)}
	if w.rerun {
		all["main.tf"] = fleetLocals + fmt.Sprintf("\nresource \"aws_instance\" \"web\" {\ncount = %d", size) + body
	} else {
		all["main.prov.hcl"] = fleetLocals + "\ntarget \"web\" {\nresource = \"aws_instance.web\"" + body
	}
	enter(tb, all)
}

func (w fleetWay) plan(tb testing.TB) *plan.Plan {
	opts := hclspec.Options{State: "state.json"}
	if !w.rerun {
		return planHere(tb, opts)
	}
	p, diags := hclspec.NewLoader(opts).Rerun(tb.Context(), []string{"aws_instance.web"})
	if diags.HasErrors() {
		tb.Fatal(diags)
	}
	return p
}

func TestEachInstanceHasItsOwnViewOfTheFleet(t *testing.T) {
	for _, way := range fleetWays[:2] {
		t.Run(way.name, func(t *testing.T) {
			way.enter(t, 3)
			var got []string
			for _, in := range way.plan(t).Targets[0].Instances {
				got = append(got, work(in.Steps[0]))
			}
			const peers = "ece809ed807365e624639eeb6390ec74"
			equal(t, got, []string{
				"host0 size 3; next host1; login pw-of-host0; rank 0; zone z0 none; member true; peers ",
				"host1 size 3; next host2; login pw-of-host1; rank 1; zone z1 none; member true; peers " + peers,
				"host2 size 3; next host0; login pw-of-host2; rank 2; zone z2 none; member true; peers " + peers,
			})
		})
	}
}

func BenchmarkPlanFleet(b *testing.B) {
	for _, way := range fleetWays {
		for _, size := range []int{1000, 10000} {
			b.Run(fmt.Sprint(way.name, "/", size), func(b *testing.B) {
				way.enter(b, size)
				b.ReportAllocs()
				for b.Loop() {
					way.plan(b)
				}
			})
		}
	}
}

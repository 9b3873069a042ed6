package hclspec_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

const cluster = `
target "server" {
  for_each = ["a", "b"]
  provisioner "local-exec" {
    command       = "token"
    capture       = "token"
    capture_rerun = true
  }
  provisioner "local-exec" {
    command = "ip"
    capture = "ip"
  }
}
target "counted" {
  count = 2
  provisioner "local-exec" {
    command = "n"
    capture = "n"
  }
}
locals {
  a_ip = target.server["a"].captured.ip
  pick = "b"
}
`

func lastStep(p *plan.Plan) *plan.Step {
	steps := p.Targets[len(p.Targets)-1].Instances[0].Steps
	return steps[len(steps)-1]
}

// resolve gives each captured value as its name and its instance's key.
func resolve(t *testing.T, step *plan.Step) *plan.Step {
	t.Helper()
	captured := map[plan.CaptureRef]string{}
	for _, ref := range step.Pending.Needs {
		_, key, _ := strings.Cut(ref.Instance.Address, "[")
		captured[ref] = ref.Name + "-" + strings.Trim(key, `"]`)
	}
	resolved, err := step.Pending.Resolver.Resolve(captured)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func TestCapturesNeedNoMoreThanTheyRead(t *testing.T) {
	const bothIPs = `server["a"].ip server["b"].ip`
	for _, c := range []struct{ expr, needs, want string }{
		{`target.server.a.captured.token`, `server["a"].token`, "token-a"},
		{`upper(target.server[local.pick].captured["ip"])`, `server["b"].ip`, "IP-B"},
		{`"at ${local.a_ip}"`, `server["a"].ip`, "at ip-a"},
		{`target.counted[0 + 1].captured.n`, `counted[1].n`, "n-1"},
		{`join(",", target.counted[*].captured.n)`, `counted[0].n counted[1].n`, "n-0,n-1"},
		{`join(",", values(target.server)[*].captured.ip)`, bothIPs, "ip-a,ip-b"},
		{`values(target.server)[1].captured.ip`, `server["a"].token server["a"].ip server["b"].token server["b"].ip`, "ip-b"},
		{`join(",", [for k, s in target.server : "${k}=${s.captured.ip}"])`, bothIPs, "a=ip-a,b=ip-b"},
		{`join(",", [for k in ["b"] : target.server[k].captured.ip])`, bothIPs, "ip-b"},
		{`"%{for s in target.server}${s.captured.ip} %{endfor}"`, bothIPs, "ip-a ip-b "},
		{`jsonencode(target.server.a.captured)`, `server["a"].token server["a"].ip`, `{"ip":"ip-a","token":"token-a"}`},
		{`join("", [for x in split("-", local.a_ip) : target.counted[0].captured.n])`, `server["a"].ip counted[0].n`, "n-0n-0"},
	} {
		t.Run(c.expr, func(t *testing.T) {
			// The consumer is written first, so only the reference puts it last.
			p := planOf(t, echo(c.expr)+cluster, hclspec.Options{})
			i := slices.IndexFunc(p.Targets, func(target *plan.Target) bool { return target.Address == "main" })
			step := p.Targets[i].Instances[0].Steps[0]
			equal(t, i > 0, true)
			equal(t, work(step), "(needs "+c.needs+")")
			equal(t, work(resolve(t, step)), c.want)
		})
	}
	equal(t, work(lastStep(planOf(t, cluster+echo(`join(",", keys(target.server))`), hclspec.Options{}))), "a,b")
}

const capturing = `
provisioner "local-exec" {
  command = "x"
  capture = "v"
}
`

func TestCapturesWithinAnInstance(t *testing.T) {
	enter(t, files{"known.sh": "", "main.prov.hcl": anyHost + capturing + `
locals { both = { id = uuid(), v = captured.v } }
provisioner "remote-exec" {
  connection { host = captured.v }
  inline = ["use ${captured.v}", "plain"]
}
provisioner "remote-exec" {
  enabled = captured.v == "other"
  scripts = ["known.sh", captured.v]
}
provisioner "wait" { timeout = captured.v }` + echo("local.both.id") + echo(`"${local.both.id} ${local.both.v}"`)})
	in := planHere(t, hclspec.Options{}).Targets[0].Instances[0]
	steps := in.Steps

	equal(t, steps[1].Connection == nil && in.RecordConnection == nil, true)
	equal(t, steps[1].Arguments[0].Value, "[\n  \"use (known later)\",\n  \"plain\",\n]")
	equal(t, work(resolve(t, steps[1])), "v- use v-; plain")

	equal(t, steps[2].Connection.Host, "h")
	equal(t, steps[2].Pending.Files, []string{"known.sh"})
	equal(t, resolve(t, steps[2]).Disabled, true)

	_, err := steps[3].Pending.Resolver.Resolve(map[plan.CaptureRef]string{{Instance: in, Name: "v"}: "soon"})
	if err == nil || !strings.Contains(err.Error(), `"soon" is not a duration`) {
		t.Errorf("got %v", err)
	}

	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { equal(t, work(resolve(t, steps[5])), work(steps[4])+" v-") })
	}
	group.Wait()
}

func TestSensitiveCapturesAreMasked(t *testing.T) {
	p := planOf(t, `
provisioner "local-exec" {
  command           = "x"
  capture           = "token"
  capture_sensitive = true
}`+echo(`"join ${captured.token} ${upper(captured.token)}"`), hclspec.Options{})
	step := resolve(t, lastStep(p))
	equal(t, work(step), "join token- TOKEN-")
	equal(t, p.Secrets.Mask(work(step)), "join (sensitive value) (sensitive value)")
	equal(t, step.Arguments[0].Value, `"join (sensitive value) (sensitive value)"`)
}

func TestProducerLeftOutByTarget(t *testing.T) {
	opts := hclspec.Options{Targets: []string{"main"}}
	p := planOf(t, cluster+echo("target.server.b.captured.token"), opts)
	equal(t, outline(p), []string{`main: (needs server["b"].token)`})
	equal(t, work(firstStep(p).Pending.Needs[0].Instance.Steps[0]), "token")

	write(t, "main.prov.hcl", cluster+echo("local.a_ip"))
	wantDiags(t, diagsHere(t, opts), "capture_rerun = true")
}

func TestDisabledStepCapturesNothing(t *testing.T) {
	source := `
target "a" {
  provisioner "local-exec" {
    enabled = false
    command = "x"
    capture = "v"
  }
  provisioner "local-exec" { command = try(captured.v, "fallback") }
}`
	equal(t, outline(planOf(t, source, hclspec.Options{})), []string{"a: (disabled)", "a: fallback"})
	write(t, "main.prov.hcl", source+echo("target.a.captured.v"))
	wantDiags(t, diagsHere(t, hclspec.Options{}), "Check its enabled and when")
}

func TestDestroyStepsCaptureToo(t *testing.T) {
	p := planOf(t, `
target "a" {
  provisioner "local-exec" {
    when    = destroy
    command = "x"
    capture = "v"
  }
}
provisioner "local-exec" {
  when    = destroy
  command = target.a.captured.v
}`, hclspec.Options{Destroy: true})
	equal(t, outline(p), []string{"a: x", "main: (needs a.v)"})
}

func TestPendingIdentity(t *testing.T) {
	identity := func(template, word, host, suffix string) string {
		enter(t, files{"t.tpl": template, "main.prov.hcl": capturing + `
locals { line = "${captured.v} ${var.word}" }
provisioner "remote-exec" {
  connection { host = "` + host + `" }
  inline = [templatefile("${path.cwd}/t.tpl", { v = local.line }), "${captured.v}` + suffix + `"]
}`})
		return lastStep(planHere(t, hclspec.Options{Vars: vars("word=" + word)})).Pending.Identity
	}
	base := identity("${v}", "w", "h", "")
	equal(t, identity("${v}", "w", "other-host", ""), base)
	for what, changed := range map[string]string{
		"template": identity("${v}!", "w", "h", ""),
		"variable": identity("${v}", "x", "h", ""),
		"source":   identity("${v}", "w", "h", "!"),
	} {
		if changed == base {
			t.Errorf("a changed %s leaves the identity as it was", what)
		}
	}
}

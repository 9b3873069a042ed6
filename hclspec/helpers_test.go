package hclspec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
)

// files maps paths to contents.
type files map[string]string

// anyHost lets a test leave the connection out of its source.
const anyHost = "\nconnection { host = \"h\" }\n"

// usedHost is anyHost for a source that may have no step for it to serve.
const usedHost = anyHost + "target \"served\" {\n provisioner \"wait\" {}\n}\n"

// enter makes a new folder with the files, and makes it the working directory.
func enter(tb testing.TB, all files) {
	tb.Helper()
	tb.Chdir(tb.TempDir())
	for path, text := range all {
		write(tb, path, text)
	}
}

func write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		tb.Fatal(err)
	}
}

func mainFile(source string) files { return files{"main.prov.hcl": source} }

func vars(assignments ...string) (list []hclspec.Var) {
	for _, text := range assignments {
		list = append(list, hclspec.Var{Text: text})
	}
	return list
}

// planHere plans the working directory, and fails on errors.
func planHere(tb testing.TB, opts hclspec.Options) *plan.Plan {
	tb.Helper()
	p, diags := hclspec.NewLoader(opts).Plan(tb.Context())
	if diags.HasErrors() {
		tb.Fatalf("unexpected errors:\n%s", strings.Join(describe(diags), "\n"))
	}
	return p
}

func planOf(tb testing.TB, source string, opts hclspec.Options) *plan.Plan {
	tb.Helper()
	enter(tb, mainFile(source))
	return planHere(tb, opts)
}

func diagsHere(t *testing.T, opts hclspec.Options) hcl.Diagnostics {
	_, diags := hclspec.NewLoader(opts).Plan(t.Context())
	return diags
}

func firstStep(p *plan.Plan) *plan.Step { return p.Targets[0].Instances[0].Steps[0] }

// outline returns a line for each step: its instance, and what it runs.
func outline(p *plan.Plan) (lines []string) {
	for _, target := range p.Targets {
		for _, in := range target.Instances {
			for _, step := range in.Steps {
				lines = append(lines, in.Address+": "+work(step))
			}
		}
	}
	return lines
}

func work(step *plan.Step) string {
	switch {
	case step.Disabled:
		return "(disabled)"
	case step.Pending != nil:
		var needs []string
		for _, ref := range step.Pending.Needs {
			needs = append(needs, ref.Instance.Address+"."+ref.Name)
		}
		return "(needs " + strings.Join(needs, " ") + ")"
	case step.LocalExec != nil:
		return step.LocalExec.Command
	case step.RemoteExec != nil:
		return step.Connection.Host + " " + strings.Join(step.RemoteExec.Inline, "; ")
	}
	return string(step.Kind)
}

func describe(diags hcl.Diagnostics) (lines []string) {
	for _, d := range diags {
		line, severity := 0, "error"
		if d.Subject != nil {
			line = d.Subject.Start.Line
		}
		if d.Severity == hcl.DiagWarning {
			severity = "warning"
		}
		lines = append(lines, fmt.Sprintf("%d: %s: %s: %s", line, severity, d.Summary, d.Detail))
	}
	return lines
}

// wantDiags requires one diagnostic for each wanted text, in order.
func wantDiags(t *testing.T, diags hcl.Diagnostics, want ...string) {
	t.Helper()
	got := describe(diags)
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.Contains(got[i], want[i])
	}
	if !ok {
		t.Errorf("got diagnostics:\n%s\nwant ones that hold:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// wantMarked requires the diagnostics that the source's "#! TEXT" comments
// announce, each on its comment's line, and no others.
func wantMarked(t *testing.T, source string, diags hcl.Diagnostics) {
	t.Helper()
	var want []string
	for i, line := range strings.Split(source, "\n") {
		for _, text := range strings.Split(line, "#! ")[1:] {
			if n := len(want); n < len(diags) && (diags[n].Subject == nil || diags[n].Subject.Start.Line != i+1) {
				text += fmt.Sprintf(" (on line %d)", i+1)
			}
			want = append(want, strings.TrimSpace(text))
		}
	}
	wantDiags(t, diags, want...)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("mismatch (-want +got):\n%s", diff)
	}
}

// echo is a step whose command is an expression.
func echo(expr string) string {
	return "\nprovisioner \"local-exec\" {\n  command = " + expr + "\n}\n"
}

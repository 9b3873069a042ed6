package view

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"tfprov/runner/event"
)

func TestAnnotationIsEscapedAndMasked(t *testing.T) {
	got := show(t, Options{GitHub: &GitHub{}}, func(v *View) {
		v.Diagnostics(hcl.Diagnostics{{
			Severity: hcl.DiagWarning, Summary: "a::b", Detail: "100%\n::error::hunter\"2",
			Subject: &hcl.Range{Filename: "a,b.prov.hcl", Start: hcl.Pos{Line: 3}},
		}}, nil)
	})
	_, command, _ := strings.Cut(got, "\n::")
	want(t, command, "warning file=a%2Cb.prov.hcl,line=3,title=a%3A%3Ab::100%25%0A::error::(sensitive value)\n")
}

func TestJobSummary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "summary.md")
	if err := os.WriteFile(path, []byte("earlier\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	show(t, Options{GitHub: &GitHub{Summary: path}}, func(v *View) {
		for i := range 204 {
			v.Event(event.InstanceFinished{Address: fmt.Sprint("w", i), Result: event.Provisioned})
		}
		v.Event(event.InstanceFinished{Address: `w["a|b"]`, Result: event.Failed, Failure: &event.Failure{Cause: "<img>"}})
		v.Event(event.RunFinished{Provisioned: 204, Failed: 1})
	})
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{
		"earlier\n",
		"|---|\n" + `| w\["a\|b"\] | failed | 0s | \<img\> |` + "\n| w0 | provisioned |",
		"| w198 | provisioned | 0s |  |\n\nThe log has 5 more instances.\n",
	} {
		if !strings.Contains(string(got), part) {
			t.Errorf("no %q in %s", part, got)
		}
	}
}

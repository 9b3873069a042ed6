package view

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

func inApply() (v *InApply, printed *[]string) {
	printed = new([]string)
	return &InApply{Kind: plan.KindFile, Secrets: new(secret.Set), Print: func(line string) { *printed = append(*printed, line) }}, printed
}

// gRPC refuses a string that is not UTF-8.
func TestInApplyPrintsOnlyText(t *testing.T) {
	v, printed := inApply()
	v.Event(event.Output{Line: "a\xffb\x1b[2J ##[error]"})
	failed := v.Failed(event.Failure{Cause: "lost", Detail: "c\xffd\n##[error]", Plain: true})
	if diff := cmp.Diff([]string{"a\ufffdb ## [error]", "Failed: lost"}, *printed); diff != "" || failed.Detail != "c\ufffdd\n## [error]" {
		t.Errorf("the error is %q, and the output (-want +got):\n%s", failed.Detail, diff)
	}
}

func TestInApplyKeepsArgumentsOutOfErrors(t *testing.T) {
	v, printed := inApply()
	failed := v.Failed(event.Failure{Cause: "upload failed", Detail: "/etc/hunter2: Permission denied"})
	mistakes := v.Mistakes(hcl.Diagnostics{
		{Severity: hcl.DiagWarning, Summary: "Odd", Detail: "hunter2"},
		{Severity: hcl.DiagError, Summary: "Wrong", Detail: "hunter2", Subject: &hcl.Range{Filename: "connection_options.port"}},
		{Severity: hcl.DiagError, Summary: "Wrong", Detail: "no port", Subject: &hcl.Range{Filename: "connection.port"}},
	})
	var details []string
	for _, d := range append(mistakes, failed) {
		details = append(details, d.Detail)
	}
	want := []string{seeOutput, "no port", "The step failed: upload failed (permission denied).\n\n" + seeOutput}
	if diff := cmp.Diff(want, details); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if output := strings.Join(*printed, "\n"); strings.Count(output, "hunter2") != 3 {
		t.Errorf("the output lacks details:\n%s", output)
	}
}

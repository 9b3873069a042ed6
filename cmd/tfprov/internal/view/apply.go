package view

import (
	"log/slog"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

// InApply words one step for Terraform, which puts the address in front of each
// line. It is safe for concurrent use if Print is.
//
// Terraform does not say which of a step's values are sensitive. If any is, it
// hides the step's output but not its errors. So whatever may hold an argument,
// or something that the host printed, goes to the output alone.
type InApply struct {
	Kind    plan.Kind
	Print   func(line string)
	Secrets *secret.Set
	// Color keeps the colours of a command's output.
	Color bool

	transfers transfers
}

// Event is the [event.Sink] of the step's run.
func (v *InApply) Event(e event.Event) {
	switch e := v.transfers.inHeartbeat(e).(type) {
	case event.Output:
		if line := cleanMasked(e.Line, v.Secrets, v.Color); line != "" {
			v.Print(defuseWithin(line))
		}
	case event.Connecting, event.Connected, event.Executing:
		// Terraform's file provisioner has no banner.
		if v.Kind != plan.KindFile {
			_, lines := speech(e)
			v.say(strings.Join(lines, "\n"))
		}
	case event.Heartbeat:
		// Terraform has a heartbeat of its own, which does not say what is waited for.
		if e.Waiting != "" {
			v.say(stillProvisioning(e))
		}
	case event.Notice, event.Warning, event.StepSkipped, event.StepFinished, event.Rebooting, event.Rebooted:
		_, text := sentence(e)
		v.say(text)
	}
}

func (v *InApply) say(text string) {
	for _, line := range plainLines(text, v.Secrets) {
		if line != "" {
			v.Print(defuseWithin(line))
		}
	}
}

// Logger returns a logger of masked debug traces, which are output like any other.
func (v *InApply) Logger() *slog.Logger { return newLogger(v.Secrets, v.say) }

const seeOutput = "The step's output above has the details. They are left out here, " +
	"where Terraform would show them even if the step held a sensitive value."

// commonReasons are the system's own words, which give no value away.
var commonReasons = []string{
	"permission denied", "operation not permitted", "access is denied", "read-only file system",
	"no such file or directory", "not a directory", "is a directory", "no space left on device", "disk quota exceeded",
	"sudo needs a password", "sudo refused the password", "connection refused", "no such host", "host key mismatch",
}

// commonReason returns the one that a failure's detail names, in brackets, or "".
func commonReason(detail string) string {
	detail = strings.ToLower(detail)
	for _, reason := range commonReasons {
		if strings.Contains(detail, reason) {
			return " (" + reason + ")"
		}
	}
	return ""
}

// Mistakes prints what is wrong with the step, and returns its errors for Terraform to show.
func (v *InApply) Mistakes(diags hcl.Diagnostics) (errors hcl.Diagnostics) {
	for _, d := range diags {
		if d.Severity == hcl.DiagWarning {
			v.say("Warning: " + d.Summary + ": " + d.Detail)
			continue
		}
		v.say("Error: " + d.Summary + ": " + d.Detail)
		detail := d.Detail
		if isInArgument(d) {
			detail = seeOutput
		}
		errors = append(errors, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: d.Summary, Detail: detail, Subject: d.Subject})
	}
	return errors
}

// isInArgument leaves out the connection, which is no part of what Terraform hides.
func isInArgument(d *hcl.Diagnostic) bool {
	return d.Subject != nil && !strings.HasPrefix(d.Subject.Filename, "connection.")
}

// Failed prints why the step failed, since under "on_failure = continue" Terraform
// says nothing, and returns the error for it to show otherwise.
func (v *InApply) Failed(failure event.Failure) *hcl.Diagnostic {
	detail := failure.Detail
	if failure.Plain {
		v.say("Failed: " + failure.Cause)
	} else {
		v.say("Failed: " + failure.Detail)
		detail = "The step failed: " + failure.Cause + commonReason(failure.Detail) + ".\n\n" + seeOutput
	}
	lines := plainLines(detail, v.Secrets)
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: string(v.Kind) + " provisioner error", Detail: defuseWithin(strings.Join(lines, "\n"))}
}

package view

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
)

// runKind remembers how a run has started. It is safe for concurrent use.
type runKind struct {
	started atomic.Pointer[event.RunStarted]
}

func (r *runKind) set(started event.RunStarted) { r.started.Store(&started) }

func (r *runKind) get() event.RunStarted {
	if started := r.started.Load(); started != nil {
		return *started
	}
	return event.RunStarted{}
}

// sentenceIn is sentence, in words that fit the run.
func sentenceIn(run event.RunStarted, e event.Event) (step event.Step, text string) {
	if !run.Command {
		return sentence(e)
	}
	switch e := e.(type) {
	case event.Heartbeat:
		return e.Step, still("running", e)
	case event.InstanceFinished:
		if e.Result == event.Failed {
			return event.Step{Address: e.Address}, because("Command failed after "+seconds(e.Elapsed), reasonOf(e))
		}
	}
	return sentence(e)
}

// speakerOf names who prints a line of output. A command has no kind.
func speakerOf(address string, kind plan.Kind) string {
	return address + " (" + cmp.Or(string(kind), "exec") + ")"
}

// sentence words an event that goes on an "ADDR: " line. The text is empty for
// other events.
func sentence(e event.Event) (step event.Step, text string) {
	switch e := e.(type) {
	case event.BatchStarted:
		return event.Step{Address: e.Target}, fmt.Sprintf("Starting batch %d of %d (%s)...", e.Number, e.Of, plural(e.Length, "instance"))
	case event.InstanceFinished:
		return event.Step{Address: e.Address}, outcome(e)
	case event.StepStarted:
		return e.Step, "Provisioning with " + stepTitle(e.Step) + "..."
	case event.StepSkipped:
		return e.Step, because("Skipping "+stepTitle(e.Step), e.Reason)
	case event.StepFinished:
		if e.Continued && e.Failure != nil {
			return e.Step, because("Warning: "+stepTitle(e.Step)+" failed, continuing as on_failure allows", e.Failure.Cause)
		}
		if e.Files != nil {
			return e.Step, fileChanges(*e.Files)
		}
	case event.Notice:
		return e.Step, e.Text
	case event.Warning:
		return e.Step, "Warning: " + e.Text
	case event.Heartbeat:
		return e.Step, stillProvisioning(e)
	case event.Rebooting:
		return e.Step, "Rebooting..."
	case event.Rebooted:
		return e.Step, "Reboot complete after " + seconds(e.Elapsed)
	}
	return event.Step{}, ""
}

// speech words an event that goes on "ADDR (TYPE): " lines.
func speech(e event.Event) (step event.Step, lines []string) {
	switch e := e.(type) {
	case event.Connecting:
		return e.Step, banner(e)
	case event.Connected:
		return e.Step, []string{"Connected!"}
	case event.Executing:
		if e.Quiet {
			return e.Step, []string{"local-exec: Executing: Suppressed by quiet=true"}
		}
		return e.Step, []string{fmt.Sprintf("Executing: %q", e.Arguments)}
	case event.OutputSuppressed:
		return e.Step, []string{"(output suppressed due to sensitive value in config)"}
	}
	return event.Step{}, nil
}

func banner(e event.Connecting) []string {
	if e.Protocol == plan.WinRM {
		lines := []string{
			"Connecting to remote host via WinRM...",
			field("Host", e.Target.Host), field("Port", e.Target.Port),
			field("User", e.Target.User), field("Password", e.Target.Password),
			field("HTTPS", e.HTTPS), field("Insecure", e.Insecure), field("NTLM", e.NTLM), field("CACert", e.CACert),
		}
		return append(lines, routeBanner(e)...)
	}
	lines := hopBanner("Connecting to remote host via SSH...", e.Target, e.Agent)
	lines = append(lines, field("Target Platform", string(e.Platform)))
	return append(lines, routeBanner(e)...)
}

func routeBanner(e event.Connecting) (lines []string) {
	if e.Bastion != nil {
		lines = hopBanner("Using configured bastion host...", *e.Bastion, e.Agent)
	}
	if e.Proxy != nil {
		lines = append(lines, "Using configured proxy host...",
			field("ProxyHost", e.Proxy.Host), field("ProxyPort", e.Proxy.Port),
			field("ProxyUserName", e.Proxy.User), field("ProxyUserPassword", e.Proxy.Password))
	}
	return lines
}

func hopBanner(title string, hop event.Hop, agent bool) []string {
	return []string{
		title,
		field("Host", hop.Host), field("User", hop.User), field("Password", hop.Password),
		field("Private key", hop.PrivateKey), field("Certificate", hop.Certificate),
		field("SSH Agent", agent), field("Checking Host Key", hop.HostKey),
	}
}

func field[T string | int | bool](name string, value T) string {
	return fmt.Sprintf("  %s: %v", name, value)
}

func stepTitle(step event.Step) string {
	if step.Name == "" {
		return "'" + string(step.Kind) + "'"
	}
	return "'" + string(step.Kind) + "' (" + step.Name + ")"
}

func fileChanges(c event.FileChanges) string {
	var parts []string
	for _, part := range []struct {
		count      int
		noun, verb string
	}{
		{c.Written, "file", "written"}, {c.Adjusted, "file", "given another mode or owner"}, {c.Removed, "file", "removed"},
		{c.FoldersMade, "folder", "made"}, {c.FoldersRemoved, "folder", "removed"},
	} {
		if part.count > 0 {
			parts = append(parts, plural(part.count, part.noun)+" "+part.verb)
		}
	}
	if parts == nil {
		return "No changes"
	}
	return "Changed: " + strings.Join(parts, ", ")
}

func outcome(e event.InstanceFinished) string {
	switch e.Result {
	case event.Unchanged:
		return because("Unchanged", e.Reason)
	case event.Recorded:
		return "Recorded as done, with no step run"
	case event.Succeeded:
		return "Command complete after " + seconds(e.Elapsed)
	case event.Skipped:
		return because("Skipped", e.Reason)
	case event.Failed:
		return because("Provisioning failed after "+seconds(e.Elapsed), reasonOf(e))
	default:
		return "Provisioning complete after " + seconds(e.Elapsed)
	}
}

func reasonOf(e event.InstanceFinished) string {
	if e.Failure != nil {
		return e.Failure.Cause
	}
	return e.Reason
}

func stillProvisioning(e event.Heartbeat) string { return still("provisioning", e) }

func still(doing string, e event.Heartbeat) string {
	text := "Still " + doing + "... [" + clock(e.Elapsed) + " elapsed"
	if e.Waiting != "" {
		text += ", " + e.Waiting
	}
	return text + "]"
}

func summary(e event.RunFinished, run event.RunStarted) string {
	what, how := "Provisioning", "complete"
	if run.Destroy {
		what = "Destroy"
	}
	switch {
	case e.Interrupted:
		how = "interrupted"
	case e.Failed > 0:
		how = "failed"
	}
	if run.Command {
		return fmt.Sprintf("Command %s! Hosts: %d succeeded, %d failed, %d skipped.", how, e.Succeeded, e.Failed, e.Skipped)
	}
	if e.Recorded > 0 {
		return fmt.Sprintf("Recording %s! Instances: %d recorded, %d failed, %d skipped.", how, e.Recorded, e.Failed, e.Skipped)
	}
	return fmt.Sprintf("%s %s! Instances: %d provisioned, %d unchanged, %d failed, %d skipped.",
		what, how, e.Provisioned, e.Unchanged, e.Failed, e.Skipped)
}

// concurrencyHint is empty unless a run that succeeded could have saved three seconds, and a quarter of its time.
func concurrencyHint(e event.RunFinished) string {
	if e.Failed > 0 || e.Interrupted || e.Avoidable < max(3*time.Second, e.Elapsed/4) {
		return ""
	}
	return fmt.Sprintf("Targets that do not depend on each other ran in turn. If their order does not matter, -concurrent would save about %s of %s.",
		seconds(e.Avoidable), seconds(e.Elapsed))
}

func verdict(errors, warnings int) string {
	switch {
	case errors > 0:
		return "The configuration is invalid: " + plural(errors, "error") + "."
	case warnings > 0:
		return "Success! The configuration is valid, but there were some validation warnings as shown above."
	}
	return "Success! The configuration is valid."
}

func clock(d time.Duration) string {
	n := int(d.Round(time.Second).Seconds())
	return fmt.Sprintf("%02dm%02ds", n/60, n%60)
}

func seconds(d time.Duration) string { return d.Round(time.Second).String() }

func because(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

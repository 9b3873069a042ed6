package steps

import (
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/plan"
)

const mostRepeats = 1_000_000

// Fill sets the fields of step that the block's arguments decide. The step
// already has its Kind, Capture, Connection and Reconnect.
func Fill(step *plan.Step, block Block) hcl.Diagnostics {
	r := &reader{Block: block}
	step.Once, step.OnChange, step.Triggers = r.flag("once"), r.onChange(), r.triggers()
	step.Timeout = r.duration("timeout", 0)
	step.MaxRetries = r.whole("max_retries", 0, mostRepeats)
	step.RetryDelay = r.duration("retry_delay", 2*time.Second)
	step.PauseBefore = r.duration("pause_before", 0)
	step.PauseAfter = r.duration("pause_after", 0)

	var platform plan.Platform
	if step.Connection != nil {
		platform = step.Connection.Platform
	}
	windows := platform == plan.Windows
	switch step.Kind {
	case plan.KindRemoteExec:
		step.RemoteExec = r.remoteExec(platform)
	case plan.KindLocalExec:
		step.LocalExec = r.localExec()
	case plan.KindFile:
		step.File = r.file(windows)
	case plan.KindReboot:
		step.Reboot = r.reboot()
	case plan.KindWait:
		step.Timeout = r.deadline("timeout", 10*time.Minute)
		step.Wait = r.wait(windows)
	}
	return r.diags
}

func (r *reader) onChange() []string {
	if _, ok := r.value("on_change"); !ok {
		return nil
	}
	names := []string{}
	for _, name := range r.nonEmptyTexts("on_change") {
		if slices.Contains(names, name) {
			r.invalid("on_change", "%q is listed twice. Remove one, or correct it.", name)
			continue
		}
		names = append(names, name)
	}
	return names
}

func (r *reader) triggers() string {
	value, ok := r.value("triggers")
	if !ok {
		return ""
	}
	return sensitive.Reveal(value)
}

func (r *reader) reboot() *plan.Reboot {
	if r.given("local_command") && r.given("reboot_command") {
		r.conflict("local_command", "Only one of reboot_command and local_command can be set.")
	}
	return &plan.Reboot{Options: r.rebootOptions(), IfRequired: r.flag("if_required"), LocalCommand: r.text("local_command")}
}

func (r *reader) rebootOptions() plan.RebootOptions {
	return plan.RebootOptions{
		Command:       r.text("reboot_command"),
		Timeout:       r.deadline("reboot_timeout", 10*time.Minute),
		TestCommand:   r.text("test_command"),
		BootIDCommand: r.text("boot_id_command"),
	}
}

func (r *reader) wait(windows bool) *plan.Wait {
	w := &plan.Wait{CloudInit: r.flag("cloud_init"), Command: r.text("command"), Interval: r.deadline("interval", time.Second)}
	if windows && w.CloudInit {
		r.notOnWindows("cloud_init", "Wait with a command instead.")
	}
	return w
}

func (r *reader) notOnWindows(name, remedy string) {
	r.fail(name, "Not supported on Windows", "A Windows host cannot honour %s in this step. %s", name, remedy)
}

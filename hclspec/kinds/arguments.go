package kinds

import (
	"fmt"
	"slices"
	"strings"

	"tfprov/hclspec/plan"
)

const (
	onlyTiming  = "it only changes how long the step may take, or how often it is tried"
	onlyDisplay = "it only changes what is shown"
)

var declared = map[plan.Kind][]Argument{
	plan.KindRemoteExec: slices.Concat(everyStep, capturing, remoteExec,
		rebooting(func(s *plan.Step) plan.RebootOptions { return s.RemoteExec.RebootOptions }), scripts),
	plan.KindLocalExec: slices.Concat(everyStep, capturing, localExec),
	plan.KindFile:      slices.Concat(everyStep, file),
	plan.KindReboot:    slices.Concat(everyStep, reboot, rebooting(func(s *plan.Step) plan.RebootOptions { return s.Reboot.Options })),
	plan.KindWait:      slices.Concat(everyStep, wait),
}

var everyStep = slices.Concat([]Argument{
	{Name: "enabled", Type: Flag, Effects: func(s *plan.Step) []Effect { return setting("disabled", s.Disabled) }},
	value("on_failure", Keyword, func(s *plan.Step) bool { return s.ContinueOnFailure }),
	value("when", Keyword, func(s *plan.Step) plan.When { return s.When }),
	{Name: "name", Type: Text, Exemption: onlyDisplay},
	{Name: "timeout", Type: Duration, Exemption: onlyTiming},
	{Name: "max_retries", Type: Number, Exemption: onlyTiming},
	{Name: "retry_delay", Type: Duration, Exemption: onlyTiming},
	{Name: "pause_before", Type: Duration, Exemption: onlyTiming},
	{Name: "pause_after", Type: Duration, Exemption: onlyTiming},
}, notInApply("an apply keeps no run record, and Terraform alone decides when a step runs",
	Argument{Name: "once", Type: Flag, Exemption: "it only says whether a step that has succeeded is skipped"},
	value("triggers", Anything, func(s *plan.Step) string { return s.Triggers }),
	Argument{Name: "on_change", Type: Texts, Effects: func(s *plan.Step) []Effect {
		var names []string
		for _, name := range s.OnChange {
			names = append(names, asWritten(s, name))
		}
		return append(setting("on_change", s.OnChange != nil), each("on_change", Element, names)...)
	}},
))

// asWritten takes its includes off a name, so that a step can move into one and stay the same.
func asWritten(s *plan.Step, name string) string {
	if len(s.Includes) == 0 {
		return name
	}
	return strings.TrimPrefix(name, s.Includes[len(s.Includes)-1]+".")
}

var capturing = notInApply("Terraform takes no value back from a provisioner, so no later step could read it",
	value("capture", Text, func(s *plan.Step) string {
		if s.Capture == nil {
			return ""
		}
		return asWritten(s, s.Capture.Name)
	}),
	Argument{Name: "capture_sensitive", Type: Flag, Exemption: onlyDisplay},
	Argument{Name: "capture_rerun", Type: Flag, Exemption: "it only says whether a skipped step may be repeated"},
)

var remoteExec = []Argument{
	list("inline", Texts, func(s *plan.Step) []string { return s.RemoteExec.Inline }),
	list("interpreter", Texts, func(s *plan.Step) []string { return s.RemoteExec.Interpreter }),
	list("valid_exit_codes", Codes, func(s *plan.Step) []int { return s.RemoteExec.ValidExitCodes }),
	list("reboot_exit_codes", Codes, func(s *plan.Step) []int { return s.RemoteExec.RebootExitCodes }),
	environment(Setting, func(s *plan.Step) map[string]string { return s.RemoteExec.Environment }),
	value("errexit", Flag, func(s *plan.Step) bool { return s.RemoteExec.Errexit }),
	value("pty", Flag, func(s *plan.Step) bool { return s.RemoteExec.PTY }),
	value("resumable", Flag, func(s *plan.Step) bool { return s.RemoteExec.Resumable }),
	value("sudo", Flag, func(s *plan.Step) bool { return s.RemoteExec.Sudo }),
	value("sudo_user", Text, func(s *plan.Step) string { return s.RemoteExec.SudoUser }),
	list("args", Texts, func(s *plan.Step) []string { return s.RemoteExec.Args }),
	value("allow_missing_exit_status", Flag, func(s *plan.Step) bool { return s.RemoteExec.AllowMissingExitStatus }),
	value("expect_disconnect", Flag, func(s *plan.Step) bool { return s.RemoteExec.ExpectDisconnect }),
	value("reboot", Text, func(s *plan.Step) plan.RebootMode { return s.RemoteExec.Reboot }),
	{Name: "disconnect_timeout", Type: Duration, Exemption: onlyTiming},
	{Name: "max_reboots", Type: Number, Exemption: onlyTiming},
}

// The two spellings fill one list, and a list of one is the same step either way.
var scripts = []Argument{
	{Name: "script", Type: Text, Effects: scriptFiles(func(count int) bool { return count == 1 })},
	{Name: "scripts", Type: Texts, Effects: scriptFiles(func(count int) bool { return count > 1 })},
}

func scriptFiles(applies func(count int) bool) func(*plan.Step) []Effect {
	return func(s *plan.Step) []Effect {
		if !applies(len(s.RemoteExec.Scripts)) {
			return nil
		}
		return each("script", Script, s.RemoteExec.Scripts)
	}
}

func rebooting(options func(*plan.Step) plan.RebootOptions) []Argument {
	return []Argument{
		value("reboot_command", Text, func(s *plan.Step) string { return options(s).Command }),
		value("test_command", Text, func(s *plan.Step) string { return options(s).TestCommand }),
		value("boot_id_command", Text, func(s *plan.Step) string { return options(s).BootIDCommand }),
		{Name: "reboot_timeout", Type: Duration, Exemption: onlyTiming},
	}
}

var localExec = []Argument{
	local("command", Text, func(s *plan.Step) string { return s.LocalExec.Command }),
	local("interpreter", Texts, func(s *plan.Step) string { return strings.Join(s.LocalExec.Interpreter, "\x01") }),
	local("working_dir", Text, func(s *plan.Step) string { return s.LocalExec.WorkingDir }),
	list("valid_exit_codes", Codes, func(s *plan.Step) []int { return s.LocalExec.ValidExitCodes }),
	environment(LocalSetting, func(s *plan.Step) map[string]string { return s.LocalExec.Environment }),
	{Name: "quiet", Type: Flag, Exemption: onlyDisplay},
}

var file = []Argument{
	value("sudo", Flag, func(s *plan.Step) bool { return s.File.Sudo }),
	value("owner", Text, func(s *plan.Step) string { return s.File.Owner }),
	value("group", Text, func(s *plan.Step) string { return s.File.Group }),
	{Name: "permissions", Type: Text, Effects: func(s *plan.Step) []Effect {
		if s.File.Mode == nil {
			return setting("preserve", s.File.PreserveMode)
		}
		return setting("permissions", fmt.Sprintf("%04o", uint32(*s.File.Mode)))
	}},
	{Name: "direction", Type: Text, Effects: func(s *plan.Step) []Effect {
		if !s.File.Download {
			return nil
		}
		return setting("download", s.File.Source)
	}},
	{Name: "destination", Type: Text, Effects: func(s *plan.Step) []Effect {
		if s.File.Download {
			return []Effect{{Name: "destination", Value: s.File.Destination, Form: LocalSetting}}
		}
		return setting("destination", s.File.Destination)
	}},
	value("validate_command", Text, func(s *plan.Step) string { return s.File.ValidateCommand }),
	list("exclude", Texts, func(s *plan.Step) []string { return s.File.Exclude }),
	value("purge", Flag, func(s *plan.Step) bool { return s.File.Purge }),
	{Name: "follow_symlinks", Type: Flag, Effects: func(s *plan.Step) []Effect { return setting("keep_links", s.File.KeepLinks) }},
	{Name: "source", Type: Text, Effects: upload(func(f *plan.File) bool { return f.Source != "" && !f.Download })},
	{Name: "content", Type: Text, Effects: upload(func(f *plan.File) bool { return f.Source == "" })},
}

func upload(applies func(*plan.File) bool) func(*plan.Step) []Effect {
	return func(s *plan.Step) []Effect {
		if !applies(s.File) {
			return nil
		}
		return []Effect{{Form: Upload}}
	}
}

var reboot = []Argument{
	value("if_required", Flag, func(s *plan.Step) bool { return s.Reboot.IfRequired }),
	local("local_command", Text, func(s *plan.Step) string { return s.Reboot.LocalCommand }),
}

var wait = []Argument{
	value("cloud_init", Flag, func(s *plan.Step) bool { return s.Wait.CloudInit }),
	value("command", Text, func(s *plan.Step) string { return s.Wait.Command }),
	{Name: "interval", Type: Duration, Exemption: onlyTiming},
}

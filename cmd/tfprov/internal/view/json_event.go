package view

import (
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
)

// hook holds what an instance reports. Each type of message fills in its part.
type hook struct {
	Resource     resource     `json:"resource"`
	Step         int          `json:"step,omitempty"`
	Provisioner  plan.Kind    `json:"provisioner,omitempty"`
	Name         string       `json:"name,omitempty"`
	Output       string       `json:"output,omitempty"`
	Text         string       `json:"text,omitempty"`
	Result       event.Result `json:"result,omitempty"`
	Reason       string       `json:"reason,omitempty"`
	Waiting      string       `json:"waiting,omitempty"`
	Elapsed      *float64     `json:"elapsed_seconds,omitempty"`
	Bytes        *int64       `json:"bytes,omitempty"`
	Total        int64        `json:"total_bytes,omitempty"`
	Failure      *failure     `json:"failure,omitempty"`
	Continued    bool         `json:"continued,omitempty"`
	Changed      *bool        `json:"changed,omitempty"`
	FilesChanged *int         `json:"files_changed,omitempty"`
	Log          string       `json:"log,omitempty"`
}

type failure struct {
	Cause     string   `json:"cause"`
	Detail    string   `json:"detail"`
	LastLines []string `json:"last_lines,omitempty"`
}

type runStart struct {
	Instances int  `json:"instances"`
	Destroy   bool `json:"destroy"`
	Command   bool `json:"command,omitempty"`
}

type batch struct {
	Target string `json:"target"`
	Number int    `json:"number"`
	Of     int    `json:"of"`
	Length int    `json:"instances"`
}

type runSummary struct {
	Provisioned int      `json:"provisioned"`
	Unchanged   int      `json:"unchanged"`
	Failed      int      `json:"failed"`
	Skipped     int      `json:"skipped"`
	Recorded    int      `json:"recorded,omitempty"`
	Succeeded   int      `json:"succeeded,omitempty"`
	Interrupted bool     `json:"interrupted"`
	Elapsed     *float64 `json:"elapsed_seconds"`
	Avoidable   *float64 `json:"avoidable_seconds,omitempty"`
}

func inSeconds(d time.Duration) *float64 { return new(float64(d.Milliseconds()) / 1000) }

func (j *jsonFormat) event(e event.Event) {
	switch e := e.(type) {
	case event.Output:
		j.spoken("provision_progress", e.Step, cleanMasked(e.Line, j.secrets, false))
	case event.RunStarted:
		j.run.set(e)
		j.send(message{Type: "run_start", Message: opening(e), Run: new(runStart(e))})
	case event.BatchStarted:
		e.Target = j.text(e.Target)
		_, text := sentence(e)
		j.send(message{Type: "batch_start", Message: e.Target + ": " + text, Batch: new(batch(e))})
	case event.RunFinished:
		j.summary(e)
	default:
		step, lines := speech(e)
		for _, line := range lines {
			j.spoken("provision_info", step, j.text(line))
		}
		if lines == nil {
			j.instanceEvent(e)
		}
	}
}

func opening(run event.RunStarted) string {
	if run.Command {
		return "Running a command on " + plural(run.Instances, "host") + "..."
	}
	return "Provisioning " + plural(run.Instances, "instance") + "..."
}

func (j *jsonFormat) summary(e event.RunFinished) {
	s := &runSummary{
		Provisioned: e.Provisioned, Unchanged: e.Unchanged, Failed: e.Failed, Skipped: e.Skipped, Recorded: e.Recorded, Succeeded: e.Succeeded,
		Interrupted: e.Interrupted, Elapsed: inSeconds(e.Elapsed),
	}
	if concurrencyHint(e) != "" {
		s.Avoidable = inSeconds(e.Avoidable)
	}
	j.send(message{Type: "run_summary", Message: summary(e, j.run.get()), Summary: s})
}

func (j *jsonFormat) spoken(kind string, step event.Step, line string) {
	h := j.place(hook{Output: line}, step)
	j.send(message{Type: kind, Message: speakerOf(h.Resource.Address, step.Kind) + ": " + line, Hook: h})
}

func (j *jsonFormat) place(h hook, step event.Step) *hook {
	h.Resource.Address, h.Name = cleanMasked(step.Address, j.secrets, false), cleanMasked(step.Name, j.secrets, false)
	h.Step, h.Provisioner = step.Number, step.Kind
	return &h
}

func (j *jsonFormat) instanceEvent(e event.Event) {
	var (
		m message
		h hook
	)
	step, text := sentenceIn(j.run.get(), e)
	switch e := e.(type) {
	case event.InstanceStarted:
		m.Type, step, text = "apply_start", event.Step{Address: e.Address}, "Provisioning..."
		if j.run.get().Command {
			text = "Running the command..."
		}
	case event.Heartbeat:
		m.Type, h = "apply_progress", hook{Elapsed: inSeconds(e.Elapsed), Waiting: j.text(e.Waiting)}
	case event.InstanceFinished:
		m.Type, h = "apply_complete", hook{Result: e.Result, Reason: j.text(e.Reason), Elapsed: inSeconds(e.Elapsed), Log: j.text(j.logOf(e.Address))}
		if e.Failure != nil {
			m.Type, m.Level, h.Failure = "apply_errored", "error", j.failure(e.Failure)
		}
	case event.StepStarted:
		m.Type = "provision_start"
	case event.StepSkipped:
		m.Type, h.Reason = "provision_skipped", j.text(e.Reason)
	case event.StepFinished:
		step, h = e.Step, hook{Elapsed: inSeconds(e.Elapsed), Continued: e.Continued}
		m.Type, text = "provision_complete", stepTitle(step)+" complete after "+seconds(e.Elapsed)
		if c := e.Files; c != nil {
			h.Changed, h.FilesChanged = new(*c != event.FileChanges{}), new(c.Written+c.Adjusted+c.Removed)
			text += ". " + fileChanges(*c)
		}
		if e.Failure != nil {
			m.Type, m.Level, h.Failure = "provision_errored", "warn", j.failure(e.Failure)
			text = because(stepTitle(step)+" failed", e.Failure.Cause)
		}
	case event.Progress:
		m.Type, step, text = "transfer_progress", e.Step, transferOf(e).String()
		h = hook{Bytes: &e.Bytes, Total: e.Total, Elapsed: inSeconds(e.Elapsed)}
	case event.Rebooting:
		m.Type = "reboot_start"
	case event.Rebooted:
		m.Type, h.Elapsed = "reboot_complete", inSeconds(e.Elapsed)
	case event.Notice:
		m.Type, h.Text = "notice", j.text(e.Text)
	case event.Warning:
		m.Type, m.Level, h.Text = "warning", "warn", j.text(e.Text)
	default:
		return
	}
	m.Hook = j.place(h, step)
	m.Message = m.Hook.Resource.Address + ": " + j.text(text)
	j.send(m)
}

func (j *jsonFormat) failure(f *event.Failure) *failure {
	return &failure{j.text(f.Cause), j.text(f.Detail), j.texts(f.LastLines)}
}

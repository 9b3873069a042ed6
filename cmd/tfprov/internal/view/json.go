package view

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"tfprov/hclspec"
	"tfprov/hclspec/secret"
)

// jsonVersion is that of the format, which docs/json.md describes. Additions
// raise its second number, and anything else its first.
const jsonVersion = "1.4"

// message is one line of -json output. The field that matches Type is set.
type message struct {
	Level     string `json:"@level"`
	Message   string `json:"@message"`
	Module    string `json:"@module"`
	Timestamp string `json:"@timestamp"`
	UI        string `json:"ui"`
	Type      string `json:"type"`

	Program    string           `json:"tfprov,omitempty"`
	Hook       *hook            `json:"hook,omitempty"`
	Run        *runStart        `json:"run,omitempty"`
	Batch      *batch           `json:"batch,omitempty"`
	Summary    *runSummary      `json:"summary,omitempty"`
	Diagnostic *diagnostic      `json:"diagnostic,omitempty"`
	Change     *plannedInstance `json:"change,omitempty"`
	Changes    *planReport      `json:"changes,omitempty"`
	Validation *validation      `json:"validation,omitempty"`
	Variable   *variable        `json:"variable,omitempty"`
	Rerunnable *rerunnable      `json:"rerunnable,omitempty"`
	Retry      *retry           `json:"retry,omitempty"`
	Status     *instanceStatus  `json:"status,omitempty"`
	States     map[string]int   `json:"states,omitempty"`
}

type diagnostic struct {
	Severity  string       `json:"severity"`
	Summary   string       `json:"summary"`
	Detail    string       `json:"detail"`
	Addresses []string     `json:"addresses,omitempty"`
	Logs      []string     `json:"logs,omitempty"`
	Range     *sourceRange `json:"range,omitempty"`
	Snippet   *snippet     `json:"snippet,omitempty"`
}

type sourceRange struct {
	Filename string   `json:"filename"`
	Start    position `json:"start"`
	End      position `json:"end"`
}

type position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
	Byte   int `json:"byte"`
}

type snippet struct {
	Context   string `json:"context,omitempty"`
	Code      string `json:"code"`
	StartLine int    `json:"start_line"`
}

type validation struct {
	Valid    bool `json:"valid"`
	Errors   int  `json:"error_count"`
	Warnings int  `json:"warning_count"`
}

type variable struct {
	Name string `json:"name"`
	From string `json:"from"`
}

type rerunnable struct {
	Resource     resource `json:"resource"`
	Provisioners []string `json:"provisioners"`
}

type retry struct {
	Command []string `json:"command"`
	Resumes bool     `json:"resumes"`
	Needs   []string `json:"needs,omitempty"`
	Lost    []string `json:"lost_captures,omitempty"`
}

// jsonFormat prints one object a line, in the manner of "terraform apply -json".
type jsonFormat struct {
	screen  *screen
	secrets *secret.Set
	run     runKind
	// logOf returns the path of an instance's log, or "".
	logOf func(address string) string
}

func newJSON(s *screen, opts Options, logOf func(address string) string) *jsonFormat {
	j := &jsonFormat{screen: s, secrets: opts.Secrets, logOf: logOf}
	j.send(message{Type: "version", Message: "tfprov " + opts.Version, Program: opts.Version})
	return j
}

// send prints m, whose text must be clean and masked.
func (j *jsonFormat) send(m message) {
	m.Level, m.Module, m.UI = cmp.Or(m.Level, "info"), "tfprov.ui", jsonVersion
	m.Timestamp = time.Now().Format("2006-01-02T15:04:05.000000Z07:00")
	line, err := json.Marshal(&m)
	if err != nil {
		panic(err) // a message holds nothing that JSON cannot
	}
	// The escape hides "##[command]" from CI runners, and decodes to the same text.
	j.screen.print(strings.ReplaceAll(string(line), "##", `#\u0023`), "\n")
}

func (j *jsonFormat) text(text string) string {
	return strings.Join(plainLines(text, j.secrets), "\n")
}

func (j *jsonFormat) texts(texts []string) (cleaned []string) {
	for _, text := range texts {
		cleaned = append(cleaned, j.text(text))
	}
	return cleaned
}

func (j *jsonFormat) problem(p problem) {
	d := &diagnostic{Severity: "error", Summary: j.text(p.summary), Detail: j.text(p.detail), Addresses: j.texts(p.addresses), Logs: j.texts(p.logs)}
	m := message{Type: "diagnostic", Level: "error", Message: "Error: " + d.Summary, Diagnostic: d}
	if p.warning {
		d.Severity, m.Level, m.Message = "warning", "warn", "Warning: "+d.Summary
	}
	if p.place.Filename != "" {
		d.Range = &sourceRange{j.text(p.place.Filename), position(p.place.Start), position(p.place.End)}
	}
	if len(p.code) > 0 {
		var code strings.Builder
		for _, line := range p.code {
			code.WriteString(line.String() + "\n")
		}
		d.Snippet = &snippet{j.text(p.block), j.text(code.String()), p.place.Start.Line}
	}
	j.send(m)
}

func (j *jsonFormat) plan(report planReport) {
	for _, instance := range report.instances {
		j.send(message{Type: "planned_change", Message: instance.headline(), Change: &instance})
	}
	j.send(message{Type: "change_summary", Message: report.summary(), Changes: &report})
}

func (j *jsonFormat) validated(errors, warnings int) {
	j.send(message{Type: "validation", Message: verdict(errors, warnings), Validation: &validation{errors == 0, errors, warnings}})
}

func (j *jsonFormat) variables(sources []hclspec.VariableSource) {
	for _, source := range sources {
		j.send(message{Type: "variable", Message: j.text(variableSource(source)), Variable: &variable{j.text(source.Name), j.text(source.From)}})
	}
}

func (j *jsonFormat) rerunnable(resources []hclspec.Rerunnable) {
	for _, each := range resources {
		address := j.text(each.Address)
		j.send(message{Type: "rerunnable", Message: address, Rerunnable: &rerunnable{resource{address}, kindNames(each)}})
	}
}

func (j *jsonFormat) retry(r Retry) {
	j.send(message{Type: "retry", Message: j.text(r.introduction() + " " + r.command()), Retry: &retry{j.texts(r.Command), r.Resumes, j.texts(r.Needs), j.texts(r.LostCaptures)}})
}

func (j *jsonFormat) waiting(text string) { j.send(message{Type: "waiting", Message: text}) }

func (j *jsonFormat) interrupted(text string) {
	j.send(message{Type: "interrupt", Level: "warn", Message: text})
}

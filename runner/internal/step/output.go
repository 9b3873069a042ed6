package step

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/lines"
	"tfprov/runner/internal/report"
)

// maxCapture bounds a captured value, and what is held back beside a sensitive one.
const maxCapture = 16 << 20

// output takes what the commands of one try print.
type output struct {
	step    *plan.Step
	secrets *secret.Set
	printed *lines.Writer
	// captured is standard output in a step with capture.
	captured capped
	// withheld is standard error beside a sensitive capture, which may repeat
	// the value before it is known.
	withheld capped
	// kept is the captured value, once the step has succeeded.
	kept *string
}

func newOutput(step *plan.Step, secrets *secret.Set, r *report.Reporter) *output {
	at := r.At()
	return &output{step: step, secrets: secrets, printed: lines.New(secrets, func(line string) {
		if !step.SuppressOutput {
			r.Send(event.Output{Step: at, Line: line})
		}
	})}
}

// writers returns where a command's streams go. A nil stderr merges the two.
func (o *output) writers() (stdout, stderr io.Writer) {
	switch capture := o.step.Capture; {
	case capture == nil:
		return o.printed, nil
	case capture.Sensitive:
		return &o.captured, &o.withheld
	default:
		return &o.captured, o.printed
	}
}

// endCommand keeps a command's unfinished last line from joining the next one's first.
func (o *output) endCommand() {
	if capture := o.step.Capture; capture != nil && capture.Sensitive {
		value := o.value()
		masked := value == "" || o.secrets.Add(value)
		if masked {
			_, _ = o.withheld.text.WriteTo(o.printed)
		}
		o.withheld = capped{}
	}
	_, _ = o.printed.Write([]byte("\n"))
}

func (o *output) value() string {
	text := o.captured.text.String()
	if o.step.Connection != nil && o.step.Connection.Platform == plan.Windows {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.TrimSpace(text)
}

// keep makes the captured value available, once the step has succeeded.
func (o *output) keep() error {
	if o.step.Capture == nil {
		return nil
	}
	if o.captured.overflowed {
		return failure.Unrepeatable(&failure.Error{Cause: "capture too large", Plain: true, Detail: fmt.Sprintf(
			"The step printed more than the %d MiB that capture can keep. Write to a file and download it.", maxCapture>>20)})
	}
	o.kept = new(o.value())
	return nil
}

// showCaptured prints what a step that has failed was to capture, which may say why.
func (o *output) showCaptured() {
	if capture := o.step.Capture; capture != nil && !capture.Sensitive && !o.captured.overflowed {
		_, _ = o.captured.text.WriteTo(o.printed)
	}
}

func (o *output) close() { _ = o.printed.Close() }

func (o *output) last() []string {
	if o.step.SuppressOutput {
		return nil
	}
	return o.printed.Last()
}

// capped keeps the start of a stream, and lets the command finish.
type capped struct {
	text       bytes.Buffer
	overflowed bool
}

func (c *capped) Write(p []byte) (int, error) {
	c.overflowed = c.overflowed || c.text.Len()+len(p) > maxCapture
	if !c.overflowed {
		c.text.Write(p)
	}
	return len(p), nil
}

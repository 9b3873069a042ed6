package runner

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/lines"
)

// maxCapture bounds a captured value, and what is held back beside a sensitive one.
const maxCapture = 16 << 20

// output takes what the commands of one try print.
type output struct {
	step    *step
	printed *lines.Writer
	// captured is standard output in a step with capture.
	captured capped
	// withheld is standard error beside a sensitive capture, which may repeat
	// the value before it is known.
	withheld capped
}

func (s *step) newOutput() *output {
	at := s.report.at()
	return &output{step: s, printed: lines.New(s.run.secrets, func(line string) {
		if !s.SuppressOutput {
			s.run.sink(event.Output{Step: at, Line: line})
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
		if value := o.value(); value == "" || o.step.run.secrets.Add(value) {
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
	capture := o.step.Capture
	if capture == nil {
		return nil
	}
	if o.captured.overflowed {
		return unrepeatable{&stepError{cause: "capture too large", plain: true, detail: fmt.Sprintf(
			"The step printed more than the %d MiB that capture can keep. Write to a file and download it.", maxCapture>>20)}}
	}
	o.step.run.captures.set(plan.CaptureRef{Instance: o.step.plan, Name: capture.Name}, o.value())
	return nil
}

func (o *output) close() { _ = o.printed.Close() }

func (o *output) last() []string {
	if o == nil || o.step.SuppressOutput {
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
	if c.overflowed = c.overflowed || c.text.Len()+len(p) > maxCapture; !c.overflowed {
		c.text.Write(p)
	}
	return len(p), nil
}

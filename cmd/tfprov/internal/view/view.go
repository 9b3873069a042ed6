// Package view chooses the words, and is the only package that prints.
//
// Progress and results go to standard output; errors, warnings about the
// configuration and debug traces go to standard error. Under -json all but the
// traces go to standard output. Text from hosts and files is never trusted to
// be one harmless line.
package view

import (
	"io"
	"log/slog"
	"time"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec"
	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner"
	"tfprov/runner/event"
)

// Stream is a place to print.
type Stream struct {
	io.Writer
	Color bool
	// Width gives a terminal's columns. It is nil for anything else.
	Width func() int
}

// Options says where and how to print.
type Options struct {
	Stdout, Stderr Stream
	JSON           bool
	// Version is the program's own.
	Version string
	Secrets *secret.Set
	// GitHub is nil outside GitHub Actions.
	GitHub *GitHub
}

// format is a way of wording what a command reports.
type format interface {
	event(event.Event)
	problem(problem)
	plan(planReport)
	validated(errors, warnings int)
	variables([]hclspec.VariableSource)
	rerunnable([]hclspec.Rerunnable)
	retry(Retry)
	interrupted(text string)
	waiting(text string)
}

// View prints what one command reports. It is safe for concurrent use.
type View struct {
	opts   Options
	screen *screen
	format format
	tally  tally
	github *githubReporter
}

// New returns a view, which must be closed.
func New(opts Options) *View {
	v := &View{opts: opts, screen: newScreen(opts.Stdout, opts.Stderr)}
	annotate := v.screen.print
	if opts.JSON {
		v.format = newJSON(v.screen, opts)
		annotate = v.screen.printError // GitHub reads both streams
	} else {
		v.format = newHuman(v.screen, opts)
	}
	if opts.GitHub != nil {
		v.github = &githubReporter{GitHub: *opts.GitHub, secrets: opts.Secrets, print: annotate}
	}
	return v
}

// Close prints what is still buffered. It returns the first error in writing
// to standard output, unless that only says that the reader has gone.
func (v *View) Close() error { return v.screen.close() }

// Event is the [event.Sink] of a run. It blocks while the reader is slow.
func (v *View) Event(e event.Event) {
	v.tally.count(e)
	finished, last := e.(event.RunFinished)
	if last {
		v.screen.setStatus(nil)
		for _, p := range v.tally.problems() {
			v.report(p)
		}
		v.warnIfUnwritten(v.github.summarize(&v.tally, finished))
	}
	v.format.event(e)
	if v.opts.Stdout.Width != nil && precedesLocalCommand(e) {
		v.screen.flush() // The command may ask on the terminal at once.
	}
	if _, first := e.(event.RunStarted); first && !v.opts.JSON {
		v.screen.setStatus(v.tally.status)
	}
}

func (v *View) warnIfUnwritten(err error) {
	if err != nil {
		v.report(problem{warning: true, summary: "Cannot write the job summary", detail: err.Error()})
	}
}

func precedesLocalCommand(e event.Event) bool {
	switch e := e.(type) {
	case event.StepStarted:
		return e.Step.Kind == plan.KindLocalExec
	case event.Executing:
		return true
	}
	return false
}

// Diagnostics prints problems with the configuration, quoting from files.
func (v *View) Diagnostics(diags hcl.Diagnostics, files map[string]*hcl.File) {
	for _, diag := range diags {
		v.report(problemOf(diag, files, v.opts.Secrets))
	}
}

func (v *View) report(p problem) {
	v.format.problem(p)
	v.github.annotate(p)
}

// Validated gives the verdict on diagnostics that have been printed.
func (v *View) Validated(diags hcl.Diagnostics) {
	errors := len(diags.Errs())
	v.format.validated(errors, len(diags)-errors)
}

// Plan prints p, and reports whether any step would run or any file differs.
// Verdicts is nil unless the hosts were asked. Drain is the command for the instances that are leaving.
func (v *View) Plan(p *plan.Plan, verdicts map[*plan.Instance]runner.Verdict, opts runner.Options, drain Retry) (work bool) {
	report := planReporter{opts, drain, v.opts.Secrets}.report(p, verdicts)
	v.format.plan(report)
	if p.AfterApply {
		v.warnIfUnwritten(v.github.summarizePlan(report))
	}
	return report.hasWork()
}

// Variables says where the values of root variables came from.
func (v *View) Variables(sources []hclspec.VariableSource) { v.format.variables(sources) }

// Rerunnable lists resources that have provisioners.
func (v *View) Rerunnable(resources []hclspec.Rerunnable) { v.format.rerunnable(resources) }

// Retry says how to go on after a failed run.
func (v *View) Retry(retry Retry) { v.format.retry(retry) }

// Waiting says that a call of Terraform is taking long.
func (v *View) Waiting(call string, elapsed time.Duration) {
	v.format.waiting(defuse(plain("Still waiting for "+call+"... ["+clock(elapsed)+" elapsed]", v.opts.Secrets)))
}

// Interrupted acknowledges the first signal.
func (v *View) Interrupted() {
	v.format.interrupted("Interrupt received. Stopping running steps and cleaning up.\nInterrupt again to exit at once.")
	v.screen.flush()
}

// Abandoned acknowledges the second signal.
func (v *View) Abandoned() {
	v.screen.setStatus(nil)
	v.format.interrupted("Two interrupts received. Exiting immediately.\nSteps may still be running on their hosts.")
	v.screen.flush()
}

// Line prints one line of untrusted text, such as the name of a file.
func (v *View) Line(text string) {
	v.screen.print(defuse(plain(text, v.opts.Secrets)) + "\n")
}

// Value prints the result of an expression at once.
func (v *View) Value(text string) {
	for _, line := range plainLines(text, v.opts.Secrets) {
		v.screen.print(defuse(line) + "\n")
	}
	v.screen.flush()
}

// Document prints help, a script or a formatted file, byte for byte.
func (v *View) Document(text string) { v.screen.print(text) }

// Logger returns a logger of masked debug traces.
func (v *View) Logger() *slog.Logger {
	return newLogger(v.opts.Secrets, func(record string) { v.screen.printError(record) })
}

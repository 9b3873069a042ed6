// Package view chooses the words, and is the only package that prints.
//
// Progress and results go to standard output; errors, warnings about the
// configuration and debug traces go to standard error. Under -json all but the
// traces go to standard output. Text from hosts and files is never trusted to
// be one harmless line.
package view

import (
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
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
	// Quiet leaves out the progress and the output of a run.
	Quiet bool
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
	status([]runner.InstanceStatus)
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
	logs   atomic.Pointer[logs]
	// isCommand is set if the run is of one command.
	isCommand atomic.Bool
}

// New returns a view, which must be closed.
func New(opts Options) *View {
	v := &View{opts: opts, screen: newScreen(opts.Stdout, opts.Stderr)}
	annotate := v.screen.print
	if opts.JSON {
		v.format = newJSON(v.screen, opts, func(address string) string { return v.logs.Load().pathOf(address) })
		annotate = v.screen.printError // GitHub reads both streams
	} else {
		v.format = newHuman(v.screen, opts)
	}
	if opts.GitHub != nil {
		v.github = &githubReporter{GitHub: *opts.GitHub, secrets: opts.Secrets, print: annotate}
	}
	return v
}

// KeepLogs makes the view write each instance's whole output to a file in a folder.
func (v *View) KeepLogs(dir string) error {
	l, err := newLogs(dir, v.opts.Secrets)
	v.logs.Store(l)
	return err
}

// Close prints what is still buffered. It returns the first error in writing to a
// log, and in writing to standard output, unless that only says that the reader has gone.
func (v *View) Close() error { return errors.Join(v.logs.Load().close(), v.screen.close()) }

// Event is the [event.Sink] of a run. It blocks while the reader is slow.
func (v *View) Event(e event.Event) {
	v.logs.Load().event(e)
	v.tally.count(e)
	switch e := e.(type) {
	case event.RunStarted:
		v.isCommand.Store(e.Command)
		if !v.opts.JSON {
			v.screen.setStatus(v.tally.status)
		}
	case event.RunFinished:
		v.screen.setStatus(nil)
		for _, p := range v.tally.problems(v.opts.Quiet) {
			p.logs = v.logs.Load().pathsOf(p.addresses)
			v.report(p)
		}
		v.warnIfUnwritten(v.github.summarize(&v.tally, e))
	}
	if isShown(e, v.opts.Quiet, v.isCommand.Load()) {
		v.format.event(e)
	} else if _, isOutput := e.(event.Output); !isOutput {
		v.screen.statusChanged()
	}
	if v.opts.Stdout.Width != nil && precedesLocalCommand(e) {
		v.screen.flush() // The command may ask on the terminal at once.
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
	errorCount := len(diags.Errs())
	v.format.validated(errorCount, len(diags)-errorCount)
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
func (v *View) Variables(sources []hclspec.VariableSource) {
	if !v.opts.Quiet {
		v.format.variables(sources)
	}
}

// Status prints what the hosts remember.
func (v *View) Status(all []runner.InstanceStatus) { v.format.status(all) }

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
	_ = v.logs.Load().close() // There is no time to say more.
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

// Package eval gives expressions their values, in .prov.hcl files and in .tf
// modules alike. A name is resolved when it is first used, and remembered; what is
// not referenced is never read.
//
// What the files do not define comes from a [Source]. A value that a step has yet
// to capture is unknown. Nothing here is safe for concurrent use.
package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
	"tfprov/hclspec/internal/tfmodule"
	"tfprov/hclspec/plan"
)

// Options configures [New].
type Options struct {
	Config *config.Config
	// Root is the Terraform module in the working directory.
	Root    *tfmodule.Module
	Parser  *textfile.Parser
	Tracker *sensitive.Tracker
	// Workspace is the name of the selected Terraform workspace.
	Workspace string
	// Cwd is path.cwd. Empty means the working directory.
	Cwd string
	// Vars are the -var and -var-file values, in the order given.
	Vars []inputs.Assignment
	// TerraformRules is for blocks from .tf files, which must mean what they do in
	// an apply. It keeps TFPROV_VAR_ from the root module's variables.
	TerraformRules bool
	// WithoutTypes leaves objects as their JSON has them, but for what is sensitive.
	WithoutTypes bool
	Tally        *Tally
}

// Tally counts what evaluators have met.
type Tally struct {
	// Retyped counts the objects that a schema gave other types than their JSON has.
	Retyped int
	// Impure counts the calls of functions that give another answer each time.
	Impure int
}

// Captures holds the values that steps have captured.
type Captures = map[plan.CaptureRef]string

// Evaluator evaluates the expressions of one configuration.
type Evaluator struct {
	Options
	Source Source
	// TargetValue returns what target.NAME stands for. Captured values that are
	// not in known are unknown in it.
	TargetValue func(t *config.Target, known Captures) (cty.Value, hcl.Diagnostics)

	files    *module
	included map[*config.Include]*module
	// functions is the parent of every context.
	functions       *hcl.EvalContext
	functionOptions funcs.Options
	analyses        map[hcl.Expression]analysis
	shared          memory
	// stack is the named values being computed, outermost first.
	stack []*cell
	// evaluating is the context in which functions are being called.
	evaluating *context
	// reads gathers what functions read from files, while an identity is made.
	reads *strings.Builder
}

// New returns an evaluator that has read nothing yet.
func New(opts Options, source Source) *Evaluator {
	e := &Evaluator{Options: opts, Source: source, analyses: map[hcl.Expression]analysis{}, included: map[*config.Include]*module{}}
	e.functionOptions = funcs.Options{
		OnSensitive: opts.Tracker.Call,
		OnRead:      e.noteRead,
		OnImpure:    func() { opts.Tally.Impure++ },
		Provided:    func(name string) (function.Function, bool) { return e.evaluating.providerFunction(name), true },
	}
	e.functions = &hcl.EvalContext{Functions: funcs.Table(e.functionOptions)}
	e.files = &module{evaluator: e, config: opts.Config, names: e.nameInFiles}
	e.Source.serve(e)
	e.addWrittenSecrets()
	return e
}

// Scope returns the top level of the .prov.hcl files. Each instance needs one of its own.
func (e *Evaluator) Scope() *Scope { return e.files.scope() }

// Package eval gives expressions their values. A name is resolved when it is
// first used, and remembered; what is not referenced is never read.
//
// A value that a step has yet to capture is unknown, and so is every value from
// outside when only checking. Nothing here is safe for concurrent use.
package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
	"tfprov/hclspec/internal/tfmodule"
	"tfprov/hclspec/plan"
)

// Options configures [New].
type Options struct {
	Config  *config.Config
	Parser  *textfile.Parser
	Tracker *sensitive.Tracker
	Sources *inputs.Sources
	// Cwd is path.cwd. Empty means the working directory.
	Cwd string
	// Vars are the -var and -var-file values, in the order given.
	Vars []inputs.Assignment
	// Checking makes variables and Terraform's names unknown.
	Checking bool
	// TerraformRules is for blocks from .tf files, which must mean what they do in
	// an apply. It keeps TFPROV_VAR_ from the root module's variables.
	TerraformRules bool
}

// Captures holds the values that steps have captured.
type Captures = map[plan.CaptureRef]string

// Evaluator evaluates the expressions of one configuration.
type Evaluator struct {
	Options
	// Root is the Terraform module in the working directory.
	Root *tfmodule.Root
	// Workspace is the name of the selected Terraform workspace.
	Workspace string
	// TargetValue returns what target.NAME stands for. Captured values that are
	// not in known are unknown in it.
	TargetValue func(t *config.Target, known Captures) (cty.Value, hcl.Diagnostics)

	functions            map[string]function.Function
	flags, ownEnv, tfEnv map[string]inputs.Assignment
	variables, locals    map[string]result
	self                 *result
	references           map[hcl.Expression]*references
	impure               map[impureCall]cty.Value
	identities           map[string]string
	resolving            []string
	outputsFailure       hcl.Diagnostics
	outputsSeen          bool
	// reads gathers what functions read from files, while an identity is made.
	reads *strings.Builder
}

type result struct {
	value cty.Value
	diags hcl.Diagnostics
}

func failed(diags hcl.Diagnostics) result { return result{cty.DynamicVal, diags} }

// New returns an evaluator that has read nothing yet.
func New(opts Options) *Evaluator {
	environ := opts.Sources.Terraform.Environ
	e := &Evaluator{
		Options:    opts,
		Workspace:  opts.Sources.Terraform.Workspace(),
		flags:      lastOfEach(opts.Vars),
		ownEnv:     lastOfEach(inputs.EnvVars(environ, "TFPROV_VAR_")),
		tfEnv:      lastOfEach(inputs.EnvVars(environ, "TF_VAR_")),
		variables:  map[string]result{},
		locals:     map[string]result{},
		references: map[hcl.Expression]*references{},
		impure:     map[impureCall]cty.Value{},
		identities: map[string]string{},
	}
	e.functions = funcs.Table(funcs.Options{OnSensitive: opts.Tracker.Call, OnRead: e.noteRead})
	e.Root = tfmodule.New(tfmodule.Options{
		Terraform:   opts.Sources.Terraform,
		Cwd:         opts.Cwd,
		Parser:      opts.Parser,
		Functions:   e.functions,
		Vars:        opts.Vars,
		Override:    e.overrideRootVariable,
		State:       opts.Sources.State,
		OnSensitive: opts.Tracker.Add,
	})
	e.addWrittenSecrets()
	return e
}

func lastOfEach(assignments []inputs.Assignment) map[string]inputs.Assignment {
	last := map[string]inputs.Assignment{}
	for _, a := range assignments {
		last[a.Name] = a
	}
	return last
}

// selfFromApply is what self means where no resource gives it a meaning.
func (e *Evaluator) selfFromApply(at hcl.Range) result {
	if e.Checking {
		return result{value: cty.DynamicVal}
	}
	if e.self == nil {
		value, set, err := inputs.Self(e.Sources.Terraform.Environ)
		switch {
		case err != nil:
			e.self = new(failed(diag.Error(at, "Invalid TFPROV_SELF", "%s.", err)))
		case !set:
			return failed(diag.Lack(at, "No value for self",
				"self is the resource being provisioned. Name it with resource = \"TYPE.NAME\" in a target block, "+
					"or start tfprov from the resource itself. %s", inputs.PassingForm("NAME")))
		default:
			e.self = &result{value: value}
		}
	}
	return *e.self
}

package eval

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// Stored is the [Source] of a run: Terraform's outputs and state, the flags and the environment.
type Stored struct {
	evaluator *Evaluator
	sources   *inputs.Sources
	root      *terraformModule
	// plan is nil unless the values are one view of a Terraform plan.
	plan *inputs.Plan
	view View
	// noConfig is that of every Terraform module.
	noConfig *config.Config
	// Each of these reads once, when it is first called.
	outputs  func() (map[string]cty.Value, hcl.Diagnostics)
	state    func() (*inputs.State, hcl.Diagnostics)
	implicit func() (map[string]inputs.Assignment, hcl.Diagnostics)

	stateIsRead bool
	calls       callKeys

	flags, ownEnv, tfEnv map[string]inputs.Assignment
	// toUndeclared holds what is given to the variables that the files do not declare.
	toUndeclared map[string]given
	// origins says where each root variable that has been used came from.
	origins map[string]string
}

// FromState returns a source of the present values.
func FromState(sources *inputs.Sources) *Stored {
	return newStored(sources, sources.Outputs, sources.State)
}

func newStored(sources *inputs.Sources, outputs func() (map[string]cty.Value, error), state func() (*inputs.State, error)) *Stored {
	s := &Stored{sources: sources, noConfig: config.New(), toUndeclared: map[string]given{}, origins: map[string]string{}}
	s.implicit = sync.OnceValues(sources.ImplicitVariables)
	s.outputs = sync.OnceValues(func() (map[string]cty.Value, hcl.Diagnostics) { return s.readOutputs(outputs) })
	s.state = sync.OnceValues(func() (*inputs.State, hcl.Diagnostics) { return s.readState(state) })
	return s
}

func (s *Stored) serve(e *Evaluator) {
	s.evaluator, s.root = e, newTerraformModule(e, s, e.Root, nil)
	s.hideWrittenFiles(e.functions.Functions)
	s.flags = lastOfEach(e.Vars)
	s.ownEnv = lastOfEach(inputs.EnvVars(s.sources.Environ, "TFPROV_VAR_"))
	s.tfEnv = lastOfEach(inputs.EnvVars(s.sources.Environ, "TF_VAR_"))
}

func lastOfEach(assignments []inputs.Assignment) map[string]inputs.Assignment {
	last := map[string]inputs.Assignment{}
	for _, a := range assignments {
		last[a.Name] = a
	}
	return last
}

// Complete implements [Source].
func (s *Stored) Complete() bool { return s.plan == nil || s.view == Before }

// Origins says where each root variable that has been used came from: "its default",
// or as [inputs.Assignment.Origin].
func (s *Stored) Origins() map[string]string { return s.origins }

func (s *Stored) readOutputs(read func() (map[string]cty.Value, error)) (map[string]cty.Value, hcl.Diagnostics) {
	outputs, err := read()
	if err != nil {
		return nil, diag.Error(hcl.Range{}, "Cannot read Terraform's outputs", "%s", err)
	}
	s.evaluator.Tracker.AddUnused(slices.Collect(maps.Values(outputs)))
	return outputs, nil
}

func (s *Stored) readState(read func() (*inputs.State, error)) (*inputs.State, hcl.Diagnostics) {
	s.stateIsRead = true
	state, err := read()
	switch {
	case err != nil:
		return nil, diag.Error(hcl.Range{}, "Cannot read Terraform's state", "%s", err)
	case state.OutputsOnly:
		return nil, diag.Error(hcl.Range{}, "Cannot read Terraform's state",
			`The document holds only outputs, but a resource is needed. Give -state what "terraform show -json" prints, or a state file.`)
	}
	return state, nil
}

func (s *Stored) terraformName(u *use) result {
	if u.root() == "local" {
		if diags := s.evaluator.checkRootLocal(u); diags.HasErrors() {
			return failed(diags)
		}
	}
	return s.root.value(s.root.scope(), u)
}

func (s *Stored) hasSchemas() bool { return !s.evaluator.WithoutTypes && s.sources.HasSchemas() }

func (s *Stored) function(provider, name string) (function.Function, error) {
	return s.sources.ProviderFunction(provider, name)
}

func (s *Stored) self(at hcl.Range) result {
	r := s.evaluator.files.once("self", at, func() result {
		value, _, err := inputs.Self(s.sources.Environ)
		if err != nil {
			return failed(diag.Error(at, "Invalid TFPROV_SELF", "%s.", err))
		}
		return result{value: value}
	})
	if r.value == cty.NilVal {
		return failed(diag.Lack(at, "No value for self",
			"self is the resource being provisioned. Name it with resource = \"TYPE.NAME\" in a target block, "+
				"or start tfprov from the resource itself. %s", inputs.PassingForm("NAME")))
	}
	return r
}

func (s *Stored) declares(kind tfmodule.Kind, name string) bool {
	return s.root.files.Declared(kind, name) != nil
}

package inputs

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Sources reads Terraform's outputs and state, each when it is first needed.
type Sources struct {
	*Terraform
	// OutputsPath and StatePath take the place of calls to Terraform.
	OutputsPath, StatePath string
	// PlanPath names a saved plan, or its JSON.
	PlanPath string
	Stdin    io.Reader

	readings map[string]reading
	planned  *planReading
	apply    *string
	warnings hcl.Diagnostics
	schemas  schemas
}

// TakeWarnings returns what reading has had to warn of since the last call.
func (s *Sources) TakeWarnings() hcl.Diagnostics {
	warnings := append(s.takeWarnings(), s.warnings...)
	s.warnings = nil
	return warnings
}

type reading struct {
	state *State
	err   error
}

// read remembers its answer, since stdin can be read only once.
func (s *Sources) read(path string) (*State, error) {
	doc, ok := s.readings[path]
	if !ok {
		doc.state, doc.err = ReadState(path, s.Stdin)
		if s.readings == nil {
			s.readings = map[string]reading{}
		}
		s.readings[path] = doc
	}
	return doc.state, doc.err
}

// insideApply returns why this process seems to be part of an apply, or "".
func (s *Sources) insideApply() string {
	if s.apply == nil {
		reason, _ := s.InsideApply()
		s.apply = &reason
	}
	return *s.apply
}

// OutputsFile is the file that gives the outputs, or "".
func (s *Sources) OutputsFile() string {
	if s.OutputsPath != "" {
		return s.OutputsPath
	}
	return s.StatePath
}

// Stale returns why the outputs cannot be trusted, or "".
func (s *Sources) Stale() string {
	if s.OutputsFile() != "" {
		return ""
	}
	return s.insideApply()
}

// Callable reports whether there is a Terraform to ask.
func (s *Sources) Callable() bool { return s.Program != "" || s.Present() }

// Outputs returns none if they would be stale or there is no Terraform to ask.
func (s *Sources) Outputs() (map[string]cty.Value, error) {
	if path := s.OutputsFile(); path != "" {
		state, err := s.read(path)
		if err != nil {
			return nil, err
		}
		return state.Outputs, nil
	}
	if s.Stale() != "" || !s.Callable() {
		return nil, nil
	}
	return s.Terraform.Outputs(s.Context)
}

// State returns the state, which may hold only outputs.
func (s *Sources) State() (*State, error) {
	state, err := s.findState()
	if err == nil {
		s.useSchemas(state)
	}
	return state, err
}

func (s *Sources) findState() (*State, error) {
	if s.StatePath != "" {
		return s.read(s.StatePath)
	}
	if s.OutputsPath != "" {
		if state, err := s.read(s.OutputsPath); err == nil && !state.OutputsOnly {
			return state, nil
		}
	}
	if reason := s.insideApply(); reason != "" {
		return nil, fmt.Errorf("state is stale inside an apply (%s), so it is not read. %s", reason, PassingForm("NAME"))
	}
	if !s.Callable() {
		return nil, errors.New("the working directory holds no Terraform configuration or state; use -chdir=DIR or -state=FILE")
	}
	return s.Terraform.State(s.Context)
}

// PassingForm shows how a local-exec hands its values to tfprov.
func PassingForm(variable string) string {
	return `Pass the values from the local-exec block:

  provisioner "local-exec" {
    command     = "tfprov run"
    environment = {
      TFPROV_SELF = jsonencode({ public_ip = self.public_ip })  # self.public_ip
      TFPROV_VAR_` + variable + ` = "..."  # var.` + variable + `
    }
  }`
}

package eval

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/inputs"
)

// Sources reads Terraform's outputs and state, each when it is first needed.
type Sources struct {
	Terraform *inputs.Terraform
	// OutputsPath and StatePath take the place of calls to Terraform.
	OutputsPath, StatePath string
	Stdin                  io.Reader
	// Context bounds the calls to Terraform.
	Context context.Context

	documents map[string]document
	apply     *string
}

type document struct {
	state *inputs.State
	err   error
}

// read remembers its answer, since stdin can be read only once.
func (s *Sources) read(path string) (*inputs.State, error) {
	doc, ok := s.documents[path]
	if !ok {
		doc.state, doc.err = inputs.ReadState(path, s.Stdin)
		if s.documents == nil {
			s.documents = map[string]document{}
		}
		s.documents[path] = doc
	}
	return doc.state, doc.err
}

// insideApply returns why this process seems to be part of an apply, or "".
func (s *Sources) insideApply() string {
	if s.apply == nil {
		reason, _ := s.Terraform.InsideApply()
		s.apply = &reason
	}
	return *s.apply
}

// outputsFile is the file that gives the outputs, or "".
func (s *Sources) outputsFile() string {
	if s.OutputsPath != "" {
		return s.OutputsPath
	}
	return s.StatePath
}

// stale returns why the outputs cannot be trusted, or "".
func (s *Sources) stale() string {
	if s.outputsFile() != "" {
		return ""
	}
	return s.insideApply()
}

func (s *Sources) callable() bool { return s.Terraform.Program != "" || s.Terraform.Present() }

// outputs returns none if they would be stale or there is no Terraform to ask.
func (s *Sources) outputs() (map[string]cty.Value, error) {
	if path := s.outputsFile(); path != "" {
		state, err := s.read(path)
		if err != nil {
			return nil, err
		}
		return state.Outputs, nil
	}
	if s.stale() != "" || !s.callable() {
		return nil, nil
	}
	return s.Terraform.Outputs(s.Context)
}

func (s *Sources) state() (*inputs.State, error) {
	if s.StatePath != "" {
		return s.read(s.StatePath)
	}
	if s.OutputsPath != "" {
		if state, err := s.read(s.OutputsPath); err == nil && !state.OutputsOnly {
			return state, nil
		}
	}
	if reason := s.insideApply(); reason != "" {
		return nil, fmt.Errorf("state is stale inside an apply (%s), so it is not read. %s", reason, passingForm("NAME"))
	}
	if !s.callable() {
		return nil, errors.New("the working directory holds no Terraform configuration or state; use -chdir=DIR or -state=FILE")
	}
	return s.Terraform.State(s.Context)
}

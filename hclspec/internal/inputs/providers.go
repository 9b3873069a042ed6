package inputs

import (
	"errors"

	"github.com/zclconf/go-cty/cty/function"
)

// ErrProviderUnavailable is wrapped by the error for a provider that "init" has not installed.
var ErrProviderUnavailable = errors.New("is not installed")

// HasSchemas reports whether objects get their true types, as in an initialised
// folder. Otherwise lists and sets arrive as tuples, and maps as objects.
func (s *Sources) HasSchemas() bool { return false }

// ProviderFunction returns a function of the provider with a source such as
// "hashicorp/time" or "terraform.io/builtin/terraform". The error says why it cannot be had.
func (s *Sources) ProviderFunction(_, _ string) (function.Function, error) {
	return function.Function{}, errors.ErrUnsupported
}

// useSchemas lets the objects of a finished state ask for their schemas.
func (s *Sources) useSchemas(state *State) {
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			instance.sources = s
		}
	}
}

package inputs

import (
	"errors"

	"github.com/zclconf/go-cty/cty"
)

// Fate is what a plan does with an object.
type Fate int

// The fates. An update in place, and a move, keep the object.
const (
	Kept Fate = iota
	Created
	Replaced
	Removed
)

// Plan is a saved Terraform plan.
type Plan struct {
	// Before holds the present objects at their present addresses, and the present outputs.
	// After is as the apply will leave things, with unknown values for what it has yet to tell.
	Before, After *State
	// Variables are the root module's, as the plan was given them, not yet converted.
	Variables map[string]cty.Value
}

// Plan reads the plan that PlanPath names, once. It refuses one that is stale,
// errored or of another folder.
func (s *Sources) Plan() (*Plan, error) { return nil, errors.ErrUnsupported }

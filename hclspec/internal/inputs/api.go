// Package inputs gathers values from outside the configuration: Terraform's
// outputs and state, variable files, flags and the environment. It never
// writes state. Sensitive values carry the mark [funcs.Sensitive].
package inputs

import (
	"context"
	"io"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/textfile"
)

// State is a document from "output -json" or "show -json", or a state file.
type State struct {
	Outputs map[string]cty.Value
	// OutputsOnly is set for "output -json", which says nothing of resources.
	OutputsOnly bool
	Resources   []*Resource
}

// Resource is a resource or data source in one module instance.
type Resource struct{}

// ReadState reads any of the three documents from path, or from stdin for "-".
func ReadState(path string, stdin io.Reader) (*State, error) { return nil, nil }

// Terraform is a working directory and the program that manages it.
type Terraform struct {
	Program string   // empty means terraform, else tofu, on PATH
	Dir     string   // empty means the working directory
	Environ []string // as os.Environ
}

// Outputs runs "output -json" on the first call, and remembers the answer. An
// error carries the program's message.
func (t *Terraform) Outputs(ctx context.Context) (map[string]cty.Value, error) { return nil, nil }

// State runs "show -json" on the first call, and remembers the answer.
func (t *Terraform) State(ctx context.Context) (*State, error) { return nil, nil }

// Present reports whether the folder holds a Terraform configuration or state.
func (t *Terraform) Present() bool { return false }

// Workspace returns the name of the selected workspace.
func (t *Terraform) Workspace() string { return "default" }

// InsideApply reports whether this process seems to have been started by an
// apply, whose outputs and state are stale. The reason is a clause such as
// "TFPROV_SELF is set".
func (t *Terraform) InsideApply() (reason string, inside bool) { return "", false }

// Self returns the object in TFPROV_SELF, or cty.NilVal and false if it is unset.
func Self(environ []string) (self cty.Value, set bool, err error) { return cty.NilVal, false, nil }

// Assignment gives a variable a value, which is read once its type is known.
type Assignment struct {
	Name string
	// Origin is "-var", the name of an environment variable or a file's path.
	Origin string
	// Range is the place of the value in a file; nil for other origins.
	Range *hcl.Range
}

// Value returns the value, not yet converted. As in Terraform, text from a
// flag or the environment is a string if declared is cty.NilType (no
// declaration, or no type in it) or a primitive type, and else an expression.
func (a Assignment) Value(declared cty.Type) (cty.Value, hcl.Diagnostics) { return cty.NilVal, nil }

// ParseVar reads the NAME=VALUE of a -var flag.
func ParseVar(arg string) (Assignment, hcl.Diagnostics) { return Assignment{}, nil }

// ReadVarFile reads a .tfvars or JSON file, in the order written.
func ReadVarFile(p *textfile.Parser, path string) ([]Assignment, hcl.Diagnostics) { return nil, nil }

// EnvVars returns the variables of environ under a prefix such as "TF_VAR_".
func EnvVars(environ []string, prefix string) []Assignment { return nil }

// Package tfmodule evaluates names in a Terraform configuration against its
// state. Everything is lazy: what is not referenced is not read and cannot
// fail. A [Root] and its scopes are safe for concurrent use.
package tfmodule

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/textfile"
)

// Options configures [New]. The callbacks run under the Root's lock, so they
// may call Declares and Names, but no other method of it or its scopes.
type Options struct {
	// Terraform gives the root module's folder, the workspace and the
	// environment (TF_VAR_name, TF_DATA_DIR). Its program is never run.
	Terraform *inputs.Terraform
	// Parser keeps the sources of the files that are read, for diagnostics.
	Parser    *textfile.Parser
	Functions map[string]function.Function
	// Vars are the -var and -var-file values, in the order given.
	Vars []inputs.Assignment
	// Override, if set, is asked first for each root variable that is used.
	// declared is cty.NilType if the variable has no type. It returns
	// cty.NilVal to leave the variable to Terraform's rules.
	Override func(name string, declared cty.Type) (v cty.Value, origin string, diags hcl.Diagnostics)
	// State is called at most once, when a resource is first needed.
	State func() (*inputs.State, error)
	// OnSensitive, if set, sees each value with a sensitive part that an
	// expression of a .tf file reads, before anything is derived from it.
	OnSensitive func(cty.Value)
}

// Root is the root module of a working directory, which may have no .tf files.
type Root struct{}

// New reads nothing yet.
func New(opts Options) *Root { return &Root{} }

// Kind is a kind of named value.
type Kind string

// The kinds of named value.
const (
	Variable Kind = "variable"
	Local    Kind = "local"
	Output   Kind = "output"
)

// Declares reports whether the root module declares a name.
func (r *Root) Declares(kind Kind, name string) bool { return false }

// Names lists the root module's names of one kind, sorted. The diagnostics are
// those of files that could not be read, whose names may be missing.
func (r *Root) Names(kind Kind) ([]string, hcl.Diagnostics) { return nil, nil }

// UsedVariable says where the value of a root variable came from.
type UsedVariable struct {
	Name   string
	Origin string // "default", or as [inputs.Assignment.Origin]
}

// UsedVariables lists the root variables evaluated so far, by name.
func (r *Root) UsedVariables() []UsedVariable { return nil }

// Scope returns the scope of the root module.
func (r *Root) Scope() *Scope { return nil }

// Scope is a module instance, or a resource instance within one.
type Scope struct{}

// Context returns the functions, and the values that refs need: var, local,
// resources, data, module, path, terraform and, for a resource instance, self,
// count and each. The context is never nil; what failed is unknown in it.
func (s *Scope) Context(refs []hcl.Traversal) (*hcl.EvalContext, hcl.Diagnostics) { return nil, nil }

// Eval evaluates an expression in the scope.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) { return cty.NilVal, nil }

// References is expr.Variables, except that it sees which output is meant in
// forms such as module.app[count.index].ip and module.app[*].ip, so that
// [Scope.Context] evaluates no other.
func References(expr hcl.Expression) []hcl.Traversal { return expr.Variables() }

// Instance is a resource instance in state.
type Instance struct {
	Address string    // module.app["eu"].aws_instance.web[0]
	Key     cty.Value // a number (count), a string (for_each) or cty.NilVal
	Self    cty.Value
	// Scope gives self, count.index and each.*, and the names of the
	// instance's module. each.value is evaluated only if it is referenced.
	Scope *Scope
}

// Instances returns the instances in state of a resource or instance address,
// in key order. A module step without a key stands for all its instances. It
// needs no .tf files. subject, which may be nil, is where the address stands.
func (r *Root) Instances(address string, subject *hcl.Range) ([]Instance, hcl.Diagnostics) {
	return nil, nil
}

// Resource is a resource block that has provisioners, with its instances in
// one module instance. Overrides have been applied to its blocks, whose bodies
// may be JSON: read them with a schema.
type Resource struct {
	Address      string // module.app["eu"].aws_instance.web
	DeclRange    hcl.Range
	Connection   *hcl.Block // nil if there is none
	Provisioners []*hcl.Block
	Instances    []Instance
}

// Resolve returns what the addresses (of resources, modules, or instances of
// either) select, each once, dependencies first. An address that selects no
// provisioner is an error.
func (r *Root) Resolve(addresses []string) ([]Resource, hcl.Diagnostics) { return nil, nil }

// List returns every resource in state that has provisioners, dependencies
// first. A module that cannot be read gives a warning.
func (r *Root) List() ([]Resource, hcl.Diagnostics) { return nil, nil }

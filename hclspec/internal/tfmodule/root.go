// Package tfmodule evaluates names in a Terraform configuration against its
// state. Everything is lazy: what is not referenced is not read and cannot
// fail. A [Root] and its scopes are safe for concurrent use.
package tfmodule

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/textfile"
)

// Options configures [New]. The callbacks run under the Root's lock, so they
// may call Declares and Names, but no other method of it or its scopes.
type Options struct {
	// Terraform gives the root module's folder, the workspace and the
	// environment (TF_VAR_name, TF_DATA_DIR). Its program is never run.
	Terraform *inputs.Terraform
	// Cwd is path.cwd, which in Terraform is the folder before -chdir. Empty
	// means the root module's folder.
	Cwd string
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
	// OnSensitive, if set, sees each value with a sensitive part that comes
	// from state, a variable or an output, before anything is derived from it.
	OnSensitive func(cty.Value)
}

// Root is the root module of a working directory, which may have no .tf files.
type Root struct {
	opts      Options
	top       *module
	state     func() (*inputs.State, hcl.Diagnostics)
	implicit  func() (map[string]inputs.Assignment, hcl.Diagnostics)
	installed func() map[string]string
	workspace func() string

	mu      sync.Mutex
	configs map[string]*config // of child modules, by folder
	used    map[string]string  // the origins of root variables
	stack   []*cell            // what is being evaluated, outermost first
}

// New reads nothing yet.
func New(opts Options) *Root {
	r := &Root{opts: opts, configs: map[string]*config{}, used: map[string]string{}}
	r.top = &module{root: r, config: sync.OnceValue(func() *config { return r.load(".") })}
	r.state = sync.OnceValues(r.readState)
	r.implicit = sync.OnceValues(opts.Terraform.ImplicitVariables)
	r.installed = sync.OnceValue(opts.Terraform.InstalledModules)
	r.workspace = sync.OnceValue(opts.Terraform.Workspace)
	return r
}

// Kind is a kind of named value.
type Kind string

// The kinds of named value.
const (
	Variable Kind = "variable"
	Local    Kind = "local"
	Output   Kind = "output"

	call     Kind = "module"
	resource Kind = "resource" // named as in an address, so data sources too
)

// Declares reports whether the root module declares a name.
func (r *Root) Declares(kind Kind, name string) bool {
	return r.top.config().declared[id{kind, name}] != nil
}

// Names lists the root module's names of one kind, sorted. The diagnostics are
// those of files that could not be read, whose names may be missing.
func (r *Root) Names(kind Kind) ([]string, hcl.Diagnostics) {
	return r.top.config().names(kind), slices.Clone(r.top.config().diags)
}

// UsedVariable says where the value of a root variable came from.
type UsedVariable struct {
	Name   string
	Origin string // "its default", or as [inputs.Assignment.Origin]
}

// UsedVariables lists the root variables evaluated so far, by name.
func (r *Root) UsedVariables() []UsedVariable {
	r.mu.Lock()
	defer r.mu.Unlock()
	var used []UsedVariable
	for _, name := range slices.Sorted(maps.Keys(r.used)) {
		used = append(used, UsedVariable{name, r.used[name]})
	}
	return used
}

// Scope returns the scope of the root module.
func (r *Root) Scope() *Scope { return &Scope{module: r.top} }

func (r *Root) readState() (*inputs.State, hcl.Diagnostics) {
	state, err := r.opts.State()
	switch {
	case err != nil:
		return nil, diag.Error(hcl.Range{}, "Cannot read Terraform's state", "%s", err)
	case state.OutputsOnly:
		return nil, diag.Error(hcl.Range{}, "Cannot read Terraform's state",
			`The document holds only outputs, but a resource is needed. Give -state what "terraform show -json" prints, or a state file.`)
	}
	return state, nil
}

// announce passes on a value that is sensitive at its source.
func (r *Root) announce(v cty.Value) cty.Value {
	if r.opts.OnSensitive != nil && funcs.IsSensitive(v) {
		r.opts.OnSensitive(v)
	}
	return v
}

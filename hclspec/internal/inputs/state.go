// Package inputs gathers values from outside the configuration: Terraform's
// outputs and state, variable files, flags and the environment. It never
// writes state. Sensitive values carry the mark [funcs.Sensitive].
package inputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/textfile"
)

// State is a document from "output -json" or "show -json", or a state file.
type State struct {
	Outputs map[string]cty.Value
	// OutputsOnly is set for "output -json", which says nothing of resources.
	OutputsOnly bool
	// Resources are in the order of their addresses.
	Resources []*Resource

	byAddress map[string]*Resource
	// fates are those of the objects, on one side of a plan.
	fates map[Fate]bool
	// version is nil unless the document is a state file.
	version *stateVersion
	// name says in a message where the document came from.
	name string
}

// Resource is a resource or data source in one module instance.
type Resource struct {
	Address // without a key
	// Instances are in key order, and leave out deposed objects.
	Instances []*Instance
}

// Resource returns the resource of a module instance, or nil.
func (s *State) Resource(module Path, name string) *Resource {
	return s.byAddress[module.Prefix()+name]
}

// ReadState reads any of the three documents from path, or from stdin for "-".
func ReadState(path string, stdin io.Reader) (*State, error) {
	var raw []byte
	var err error
	if path == "-" {
		path = "standard input"
		raw, err = textfile.ReadAll(stdin, path, textfile.MaxData)
	} else {
		raw, err = textfile.ReadFile(path, textfile.MaxData)
	}
	if err != nil {
		return nil, err
	}
	return parseState(raw, path)
}

func parseState(raw []byte, name string) (state *State, err error) {
	defer func() {
		// cty panics on some types and values that no Terraform writes.
		if recover() != nil {
			err = errors.New("it holds a value that does not fit its type")
		}
		if err != nil {
			state, err = nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
	}()
	doc, err := findDocument(raw)
	if err != nil {
		return nil, err
	}
	state = &State{byAddress: map[string]*Resource{}, name: name}
	switch {
	case doc.hasString("encrypted_data"):
		err = errors.New(`it is encrypted state; use what "tofu show -json" prints`)
	case doc.hasString("format_version"):
		err = state.readShow(doc)
	case doc.hasString("terraform_version") && doc.hasString("lineage"),
		json.Unmarshal(doc.fields["version"], new(int)) == nil && (doc.hasString("terraform_version") || doc.has("serial", "resources", "backend")):
		state.version = doc.version()
		err = state.readFile(doc)
	default:
		state.OutputsOnly = true
		state.Outputs, err = readOutputs(doc.fields)
	}
	state.sort()
	state.inheritMarks()
	return state, err
}

func (s *State) add(module Path, mode, typeName, name string, instance *Instance) {
	address := Address{Module: module, Resource: typeName + "." + name}
	if mode == "data" {
		address.Resource = "data." + address.Resource
	}
	r := s.Resource(module, address.Resource)
	if r == nil {
		r = &Resource{Address: address}
		s.byAddress[address.String()] = r
		s.Resources = append(s.Resources, r)
	}
	r.Instances = append(r.Instances, instance)
}

func (s *State) sort() {
	slices.SortFunc(s.Resources, func(a, b *Resource) int {
		return cmp.Or(slices.CompareFunc(a.Module, b.Module, func(a, b Step) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), a.Key.Compare(b.Key))
		}), cmp.Compare(a.Resource, b.Resource))
	})
	for _, r := range s.Resources {
		slices.SortFunc(r.Instances, func(a, b *Instance) int { return a.Key.Compare(b.Key) })
	}
}

func parseModule(address string) (Path, error) {
	if address == "" {
		return nil, nil
	}
	a, err := ParseAddress(address)
	if err != nil || a.Resource != "" {
		return nil, fmt.Errorf("%q is not the address of a module", address)
	}
	return a.Module, nil
}

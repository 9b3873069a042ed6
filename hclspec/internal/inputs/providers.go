package inputs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/providers"
)

// ErrProviderUnavailable is wrapped by the error for a provider that "init" has not installed.
var ErrProviderUnavailable = providers.ErrUnavailable

// schemas is what [Sources] remembers of providers.
type schemas struct {
	mu     sync.Mutex
	folder *providers.Folder
	byKind map[resourceKind]foundSchema
	// states have been given to useSchemas, and needProvider is set if any holds a type that is not built in.
	states       []*State
	needProvider bool
}

type foundSchema struct {
	schema *providers.Schema
	err    error
}

// HasSchemas reports whether objects get their true types, as in an initialised
// folder. Otherwise lists and sets arrive as tuples, and maps as objects. State
// that has been read, and holds only built-in types, needs no init.
func (s *Sources) HasSchemas() bool {
	onlyBuiltin := len(s.schemas.states) > 0 && !s.schemas.needProvider
	return onlyBuiltin || s.providers().Initialised()
}

// ProviderFunction returns a function of the provider with a source such as
// "hashicorp/time" or "terraform.io/builtin/terraform". The error says why it cannot be had.
// It starts the provider, which runs until [Sources.Close] or the end of the process.
func (s *Sources) ProviderFunction(source, name string) (function.Function, error) {
	if strings.EqualFold(source, providers.Builtin) {
		return providers.BuiltinFunction(name)
	}
	return s.providers().Function(s.providerContext(), source, name)
}

// Close ends the providers that have been started.
func (s *Sources) Close() {
	s.schemas.mu.Lock()
	defer s.schemas.mu.Unlock()
	if s.schemas.folder != nil {
		s.schemas.folder.Close()
	}
}

func (s *Sources) providerContext() context.Context { return cmp.Or(s.Context, context.Background()) }

func (s *Sources) providers() *providers.Folder {
	s.schemas.mu.Lock()
	defer s.schemas.mu.Unlock()
	if s.schemas.folder == nil {
		s.schemas.folder = providers.Open(providers.Options{
			LockFile: s.Path(".terraform.lock.hcl"),
			Packages: s.DataPath("providers"),
			Cache:    schemaCache(),
			Environ:  s.cleanEnviron(),
		})
	}
	return s.schemas.folder
}

// schemaCache is empty for a user who has no folder for caches.
func schemaCache() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "tfprov", "schemas")
}

// useSchemas lets the objects of a finished state ask for their schemas.
func (s *Sources) useSchemas(state *State) {
	if slices.Contains(s.schemas.states, state) {
		return
	}
	s.schemas.states = append(s.schemas.states, state)
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			instance.bind(s, state, r)
			s.schemas.needProvider = s.schemas.needProvider || providers.BuiltinSchema(instance.kind.typeName) == nil
		}
	}
}

// schema returns nil, and no error, if the folder lacks the provider or that lacks the type.
func (s *Sources) schema(kind resourceKind) (*providers.Schema, error) {
	if builtin := providers.BuiltinSchema(kind.typeName); builtin != nil {
		return builtin, nil
	}
	folder := s.providers()
	s.schemas.mu.Lock()
	defer s.schemas.mu.Unlock()
	found, ok := s.schemas.byKind[kind]
	if !ok {
		found.schema, found.err = folder.Schema(s.providerContext(), kind.provider, kind.typeName, kind.mode == "data")
		if errors.Is(found.err, ErrProviderUnavailable) {
			found.err = nil
		}
		if s.schemas.byKind == nil {
			s.schemas.byKind = map[resourceKind]foundSchema{}
		}
		s.schemas.byKind[kind] = found
	}
	return found.schema, found.err
}

func (s *Sources) warnOfNoSchema(i *Instance) {
	switch {
	case i.mayLackMarks:
		s.warn("Secrets may be shown",
			`%s may not say which attributes of %s are sensitive, and its provider's schema is not at hand. `+
				`Run "terraform init" or "tofu init" in this folder, or use what "show -json" of version 1.5 or later prints.`,
			i.state.subject(), i.address())
	case s.providers().Initialised():
		s.warn("No schema for a resource",
			"No provider of this folder knows the type of %s, so its sets and lists are read as tuples, and its maps as objects. "+
				"Check that the state is this folder's.", i.address())
	}
}

func (s *Sources) warnOfLostType(i *Instance, attribute string) {
	s.warn("A value's type is not known",
		`%s does not give the type of %s.%s, so a set or list in it is read as a tuple, and a map as an object. `+
			`That changes "==", and the keys of a "for" over a set. Use toset, tolist or tomap there. A state file, as from "terraform state pull", keeps such types.`,
		i.state.subject(), i.address(), attribute)
}

// subject names the document at the start of a sentence.
func (s *State) subject() string {
	if s.name == "" {
		return "The plan"
	}
	return "The state in " + s.name
}

// pullState reads the state as it is stored.
func (t *Terraform) pullState(ctx context.Context) (*State, error) {
	printed, err := t.Run(ctx, "state", "pull")
	if err != nil {
		return nil, err
	}
	// The objects may have come from a file that TF_CLI_ARGS names.
	if len(bytes.TrimSpace(printed)) == 0 {
		return &State{}, nil
	}
	return parseState(printed, "what "+t.CallName("state", "pull")+" printed")
}

package inputs

import (
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/secret"
)

// inheritMarks restores more of what state forgets. The output of a
// terraform_data has no marks there, so neither has the input or the trigger
// that is made from it. Such strings are known by the secret in them.
func (s *State) inheritMarks() {
	var sources []*Instance
	secrets := sync.OnceValue(func() *secret.Set {
		set := &secret.Set{}
		for _, source := range sources {
			for text, marked := range funcs.Leaves(source.asWritten()) {
				if marked {
					set.Add(text)
				}
			}
		}
		return set
	})
	for _, r := range s.Resources {
		isData := strings.HasPrefix(r.Resource, "terraform_data.")
		if !isData && !strings.HasPrefix(r.Resource, "null_resource.") {
			continue
		}
		for _, instance := range r.Instances {
			if isData {
				sources = append(sources, instance)
			}
			instance.inherited = secrets
			instance.Value = sync.OnceValue(func() cty.Value { return instance.inherit(instance.asWritten()) })
		}
	}
}

func markHolders(v cty.Value, secrets *secret.Set) cty.Value {
	v, _ = cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		if part.Type() == cty.String && !part.IsMarked() && part.IsKnown() && !part.IsNull() && secrets.Mask(part.AsString()) != part.AsString() {
			return part.Mark(funcs.Sensitive), nil
		}
		return part, nil
	})
	return v
}

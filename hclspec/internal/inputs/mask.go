package inputs

import (
	"strconv"

	"github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
)

// The first versions, of both programs, known to record what a schema calls sensitive.
var (
	showsSchemaMarks  = version.Must(version.NewVersion("1.5"))
	storesSchemaMarks = version.Must(version.NewVersion("1.9"))
)

// writtenBefore reports whether a document's terraform_version is older than first.
func writtenBefore(writer string, first *version.Version) bool {
	v, err := version.NewVersion(writer)
	return err == nil && v.LessThan(first)
}

// A mask says which parts of a value are sensitive. A nil mask has none.
type mask struct {
	whole bool
	parts map[string]*mask // by attribute, key or decimal index
}

func (m *mask) with(name string, part *mask) *mask {
	if part == nil {
		return m
	}
	if m == nil {
		m = &mask{parts: map[string]*mask{}}
	}
	m.parts[name] = part
	return m
}

// mirrorMask reads the decoded "sensitive_values" of "show -json".
func mirrorMask(decoded any) (m *mask) {
	switch v := decoded.(type) {
	case bool:
		if v {
			return &mask{whole: true}
		}
	case []any:
		for i, part := range v {
			m = m.with(strconv.Itoa(i), mirrorMask(part))
		}
	case map[string]any:
		for name, part := range v {
			m = m.with(name, mirrorMask(part))
		}
	}
	return m
}

// pathMask reads the "sensitive_attributes" of a state file.
func pathMask(paths [][]storedStep) (m *mask) {
	for _, path := range paths {
		keys := make([]cty.Value, len(path))
		for i, step := range path {
			keys[i] = step.key()
		}
		m = m.plus(keys)
	}
	return m
}

func (s storedStep) key() cty.Value {
	v := untypedValue(s.Value)
	if v.Type().IsObjectType() && v.Type().HasAttribute("value") {
		return v.GetAttr("value")
	}
	return v
}

// plusPaths makes more parts sensitive. It changes m, and returns it or a new mask.
func (m *mask) plusPaths(paths []cty.Path) *mask {
	for _, path := range paths {
		keys := make([]cty.Value, len(path))
		for i, step := range path {
			switch step := step.(type) {
			case cty.GetAttrStep:
				keys[i] = cty.StringVal(step.Name)
			case cty.IndexStep:
				keys[i] = step.Key
			}
		}
		m = m.plus(keys)
	}
	return m
}

// plus is plusPaths for one path of attribute names, keys and indexes.
func (m *mask) plus(path []cty.Value) *mask {
	if len(path) == 0 || m != nil && m.whole {
		return &mask{whole: true}
	}
	key, ok := KeyOf(path[0])
	if !ok {
		return &mask{whole: true} // an element of a set: all of the set is sensitive
	}
	name := key.Name
	if key.Kind == CountKey {
		name = strconv.Itoa(key.Index)
	}
	var part *mask
	if m != nil {
		part = m.parts[name]
	}
	return m.with(name, part.plus(path[1:]))
}

// forResource restores what state forgets: terraform_data's output is its input.
func (m *mask) forResource(resourceType string) *mask {
	if m == nil || resourceType != "terraform_data" {
		return m
	}
	return m.with("output", m.parts["input"])
}

func (m *mask) apply(v cty.Value) cty.Value {
	if m == nil {
		return v
	}
	ty := v.Type()
	if m.whole || !v.IsKnown() || ty.IsSetType() || ty.IsPrimitiveType() {
		return v.Mark(funcs.Sensitive)
	}
	if v.IsNull() || v.LengthInt() == 0 {
		return v
	}
	if ty.IsListType() || ty.IsTupleType() {
		elements := v.AsValueSlice()
		for i := range elements {
			elements[i] = m.parts[strconv.Itoa(i)].apply(elements[i])
		}
		if ty.IsListType() {
			return cty.ListVal(elements)
		}
		return cty.TupleVal(elements)
	}
	attributes := v.AsValueMap()
	for name := range attributes {
		attributes[name] = m.parts[name].apply(attributes[name])
	}
	if ty.IsMapType() {
		return cty.MapVal(attributes)
	}
	return cty.ObjectVal(attributes)
}

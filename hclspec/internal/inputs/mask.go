package inputs

import (
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
)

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
func pathMask(paths [][]storedStep) *mask {
	if len(paths) == 0 {
		return nil
	}
	root := &mask{parts: map[string]*mask{}}
	for _, path := range paths {
		m := root
		for _, step := range path {
			name, ok := step.name()
			if !ok {
				break // an element of a set: all of the set is sensitive
			}
			if m.parts[name] == nil {
				m.parts[name] = &mask{parts: map[string]*mask{}}
			}
			m = m.parts[name]
		}
		m.whole = true
	}
	return root
}

func (s storedStep) name() (string, bool) {
	v := untypedValue(s.Value)
	if v.Type().IsObjectType() && v.Type().HasAttribute("value") {
		v = v.GetAttr("value")
	}
	key, ok := KeyOf(v)
	if key.Kind == CountKey {
		return strconv.Itoa(key.Index), ok
	}
	return key.Name, ok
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

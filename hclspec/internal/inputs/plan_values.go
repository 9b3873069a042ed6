package inputs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
)

// outputs returns the values before and after the apply. present may be nil.
func (d *planDocument) outputs(present *State) (before, after map[string]cty.Value, err error) {
	prior := map[string]cty.Value{}
	for name, output := range d.PriorState.Values.Outputs {
		v, err := output.value(name)
		if err != nil {
			return nil, nil, err
		}
		setOutput(prior, name, v, output.Sensitive)
	}
	// A plan under -target has no change for the outputs that it leaves alone.
	before, after = maps.Clone(prior), maps.Clone(prior)
	for name, c := range d.OutputChanges {
		lastType := cty.DynamicPseudoType
		if v, found := prior[name]; found {
			lastType = v.Type()
		}
		setOutput(before, name, typedLike(untypedValue(c.Before), lastType), isTrue(c.BeforeSensitive))

		planned := d.PlannedValues.Outputs[name]
		v := typedLike(withUnknowns(untypedValue(c.After), readMirror(c.AfterUnknown)), lastType)
		if v.IsWhollyKnown() && planned.Type != nil {
			v, err = planned.value(name)
			if err != nil {
				return nil, nil, err
			}
		}
		setOutput(after, name, v, planned.Sensitive || isTrue(c.AfterSensitive))
	}
	if present != nil {
		before = present.Outputs
	}
	return before, after, nil
}

func (o plannedOutput) value(name string) (cty.Value, error) {
	if isNull(o.Value) {
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	v, err := typedValue(o.Value, o.Type)
	if err != nil {
		return v, fmt.Errorf("the value of output %q does not fit its type; %s", name, replanHint)
	}
	return v, nil
}

// setOutput leaves out a null output, as state does.
func setOutput(outputs map[string]cty.Value, name string, v cty.Value, sensitive bool) {
	switch {
	case v.IsNull():
		delete(outputs, name)
	case sensitive:
		outputs[name] = v.Mark(funcs.Sensitive)
	default:
		outputs[name] = v
	}
}

func isTrue(raw json.RawMessage) bool { return string(raw) == "true" }

// withUnknowns fills in the parts of an untyped value that a plan gives as null, or omits.
func withUnknowns(v cty.Value, unknown *mask) cty.Value {
	switch {
	case unknown == nil:
		return v
	case unknown.whole:
		return cty.DynamicVal
	case v.Type().IsTupleType():
		elements := v.AsValueSlice()
		for i := range elements {
			elements[i] = withUnknowns(elements[i], unknown.parts[strconv.Itoa(i)])
		}
		return cty.TupleVal(elements)
	}
	attributes := map[string]cty.Value{}
	if v.Type().IsObjectType() {
		maps.Copy(attributes, v.AsValueMap())
	}
	for name, part := range unknown.parts {
		attribute, found := attributes[name]
		if !found {
			attribute = cty.NullVal(cty.DynamicPseudoType)
		}
		attributes[name] = withUnknowns(attribute, part)
	}
	return cty.ObjectVal(attributes)
}

// typedLike gives an untyped value the lists, sets and maps of a type, as far as it fits them.
// A plan has no type for an output that is partly unknown, so its last one stands in.
func typedLike(v cty.Value, ty cty.Type) cty.Value {
	if !v.IsKnown() || v.IsNull() {
		return v
	}
	switch {
	case ty.IsCollectionType():
		converted, err := funcs.Convert(v, ty, nil)
		if err == nil && slices.Equal(leaves(v), leaves(converted)) {
			return converted
		}
	case ty.IsObjectType() && v.Type().IsObjectType():
		attributes := v.AsValueMap()
		for name, attribute := range attributes {
			attributes[name] = typedLike(attribute, attributeType(ty, name))
		}
		return cty.ObjectVal(attributes)
	case ty.IsTupleType() && v.Type().IsTupleType() && ty.Length() > 0:
		elements := v.AsValueSlice()
		for i, element := range elements {
			elements[i] = typedLike(element, ty.TupleElementType(min(i, ty.Length()-1)))
		}
		return cty.TupleVal(elements)
	}
	return v
}

func attributeType(object cty.Type, name string) cty.Type {
	if object.HasAttribute(name) {
		return object.AttributeType(name)
	}
	return cty.DynamicPseudoType
}

// leaves lists what a value holds, in a form that is the same whether or not its
// collections have their types. It leaves out nulls, and the order of elements.
func leaves(v cty.Value) []string {
	var all []string
	var visit func(path string, v cty.Value)
	visit = func(path string, v cty.Value) {
		v, _ = v.Unmark()
		switch ty := v.Type(); {
		case !v.IsKnown():
			all = append(all, path+"?")
		case v.IsNull():
		case ty == cty.Number:
			all = append(all, path+"="+v.AsBigFloat().Text('g', 15))
		case ty.IsPrimitiveType():
			all = append(all, path+"="+v.GoString())
		case ty.IsObjectType() || ty.IsMapType():
			for name, attribute := range v.AsValueMap() {
				visit(path+strconv.Quote(name), attribute)
			}
		default:
			for _, element := range v.Elements() {
				visit(path+"[]", element)
			}
		}
	}
	visit("", v)
	slices.Sort(all)
	return all
}

package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/inputs"
)

// MaxInstances bounds the instances of a configuration, a count, and an index in state.
const MaxInstances = 100_000

// TooManyInstances is the error for more than [MaxInstances].
func TooManyInstances(at hcl.Range) hcl.Diagnostics {
	return diag.Error(at, "Too many instances", "A configuration can have at most %d instances.", MaxInstances)
}

// Repetition takes the value of count, for_each or OpenTofu's enabled. It returns a tuple,
// a map or an object that has each.value under each instance's key, or an unknown value.
func Repetition(arg *hcl.Attribute, value cty.Value) (cty.Value, hcl.Diagnostics) {
	switch arg.Name {
	case "count":
		return counted(value, arg.Expr.Range())
	case "enabled":
		return enabled(value, arg.Expr.Range())
	}
	collection, problem := keyed(value)
	if problem != "" {
		return cty.DynamicVal, diag.Error(arg.Expr.Range(), "Invalid value for for_each", "%s", problem)
	}
	return collection, nil
}

func counted(value cty.Value, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	value, _ = value.Unmark()
	value, err := convert.Convert(value, cty.Number)
	switch {
	case err == nil && !value.IsKnown():
		return cty.DynamicVal, nil
	case err != nil || value.IsNull() || !value.AsBigFloat().IsInt() || value.AsBigFloat().Sign() < 0:
		return cty.DynamicVal, diag.Error(at, "Invalid value for count", "It must be a whole number, zero or more.")
	case value.GreaterThan(cty.NumberIntVal(MaxInstances)).True():
		return cty.DynamicVal, TooManyInstances(at)
	}
	n, _ := value.AsBigFloat().Int64()
	return cty.TupleVal(slices.Repeat([]cty.Value{cty.True}, int(n))), nil
}

func enabled(value cty.Value, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	value, _ = value.Unmark()
	switch value, err := convert.Convert(value, cty.Bool); {
	case err != nil || value.IsNull():
		return cty.DynamicVal, diag.Error(at, "Invalid value for enabled", "It must be true or false.")
	case !value.IsKnown():
		return cty.DynamicVal, nil
	case value.True():
		return cty.TupleVal([]cty.Value{value}), nil
	}
	return cty.EmptyTupleVal, nil
}

func keyed(value cty.Value) (collection cty.Value, problem string) {
	ty := value.Type()
	hasKeys := ty.IsMapType() || ty.IsObjectType()
	switch {
	case value.IsMarked() || !hasKeys && value.ContainsMarked():
		return cty.DynamicVal, "It is sensitive, and its keys would show in addresses. If they are no secret, use nonsensitive()."
	case value.IsNull():
		return cty.DynamicVal, "It is null. For no instances, give an empty map or list."
	case hasKeys || ty == cty.DynamicPseudoType:
		return value, ""
	case ty == cty.String:
		return cty.DynamicVal, "It must be a map, or a set or list of strings, not a string. " +
			"A value from -var or the environment is a string unless a variable block gives it a type, such as list(string)."
	}
	set, err := funcs.Convert(value, cty.Set(cty.String), nil)
	switch {
	case err != nil:
		return cty.DynamicVal, "It must be a map, or a set or list of strings, not " + ty.FriendlyName() +
			". To give a list of objects keys: { for x in LIST : x.name => x }"
	case !set.IsWhollyKnown():
		return cty.DynamicVal, ""
	case slices.ContainsFunc(set.AsValueSlice(), cty.Value.IsNull):
		return cty.DynamicVal, "One of its elements is null. compact() removes those."
	}
	elements := map[string]cty.Value{}
	for _, element := range set.Elements() {
		elements[element.AsString()] = element
	}
	return cty.ObjectVal(elements), ""
}

// gather shapes instances as a reference sees them: a tuple for count, with
// null in any gap, an object for for_each, and null for a disabled block.
func gather(kind inputs.KeyKind, values map[inputs.Key]cty.Value) cty.Value {
	switch kind {
	case inputs.CountKey:
		var elements []cty.Value
		for key, v := range values {
			for len(elements) <= key.Index {
				elements = append(elements, cty.NullVal(cty.DynamicPseudoType))
			}
			elements[key.Index] = v
		}
		return cty.TupleVal(elements)
	case inputs.EachKey:
		attributes := make(map[string]cty.Value, len(values))
		for key, v := range values {
			attributes[key.Name] = v
		}
		return cty.ObjectVal(attributes)
	}
	if value, ok := values[inputs.Key{}]; ok {
		return value
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

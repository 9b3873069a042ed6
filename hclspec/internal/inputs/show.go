package inputs

import (
	"encoding/json"
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// readShow reads what "show -json" prints.
func (s *State) readShow(doc document) error {
	if doc.has("planned_values", "resource_changes", "configuration") {
		return errPlan
	}
	var shown tfjson.State
	shown.UseJSONNumber(true)
	if err := shown.UnmarshalJSON(doc.text); err != nil {
		return fmt.Errorf(`it is not in a known form of "show -json": %w`, err)
	}
	if shown.Values == nil {
		s.Outputs = map[string]cty.Value{}
		return nil
	}
	var values struct{ Outputs map[string]json.RawMessage }
	err := json.Unmarshal(doc.fields["values"], &values)
	if err == nil {
		s.Outputs, err = readOutputs(values.Outputs)
	}
	if err != nil {
		return err
	}
	return s.addShown(shown.Values.RootModule, !writtenBefore(shown.TerraformVersion, showsSchemaMarks))
}

func (s *State) addShown(module *tfjson.StateModule, allMarked bool) error {
	if module == nil {
		return nil
	}
	path, err := parseModule(module.Address)
	if err != nil {
		return err
	}
	for _, r := range module.Resources {
		if r == nil || r.DeposedKey != "" {
			continue
		}
		key, err := instanceKey(impliedValue(r.Index), r.Address)
		if err != nil {
			return err
		}
		instance := newInstance(resourceKind{r.ProviderName, string(r.Mode), r.Type}, key, func() (cty.Value, *mask) {
			var sensitive any
			_ = json.Unmarshal(r.SensitiveValues, &sensitive) // absent before Terraform 0.15
			return impliedValue(r.AttributeValues), mirrorMask(sensitive)
		})
		instance.DependsOn, instance.schemaVersion, instance.mayLackMarks = r.DependsOn, int64(r.SchemaVersion), !allMarked
		s.add(path, string(r.Mode), r.Type, r.Name, instance)
	}
	for _, child := range module.ChildModules {
		if err := s.addShown(child, allMarked); err != nil {
			return err
		}
	}
	return nil
}

func instanceKey(v cty.Value, resource string) (Key, error) {
	key, ok := KeyOf(v)
	if !ok && !v.IsNull() {
		return key, fmt.Errorf("an instance of %s has a key that is neither a string nor a whole number", resource)
	}
	return key, nil
}

// impliedValue converts what encoding/json decoded with exact numbers. State
// has no schemas, so lists and sets become tuples, and maps objects.
func impliedValue(decoded any) cty.Value {
	switch v := decoded.(type) {
	case string:
		return cty.StringVal(v)
	case bool:
		return cty.BoolVal(v)
	case json.Number:
		if n, err := cty.ParseNumberVal(v.String()); err == nil {
			return n
		}
	case []any:
		elements := make([]cty.Value, len(v))
		for i, element := range v {
			elements[i] = impliedValue(element)
		}
		return cty.TupleVal(elements)
	case map[string]any:
		attributes := make(map[string]cty.Value, len(v))
		for name, attribute := range v {
			attributes[name] = impliedValue(attribute)
		}
		return cty.ObjectVal(attributes)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

package inputs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

type storedState struct {
	Outputs   map[string]json.RawMessage
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []storedInstance
	}
}

type storedInstance struct {
	IndexKey     json.RawMessage `json:"index_key"`
	Deposed      string
	Attributes   map[string]json.RawMessage
	Sensitive    [][]storedStep `json:"sensitive_attributes"`
	Dependencies []string
}

// A storedStep's value is an attribute's name, or an index with its type.
type storedStep struct{ Value json.RawMessage }

// readFile reads a state file of version 4, as written since Terraform 0.12.
func (s *State) readFile(doc document) error {
	if doc.has("backend") && !doc.has("resources") {
		return errors.New(`it holds a backend's settings, not state; use what "terraform state pull" prints`)
	}
	if version := string(doc.fields["version"]); version != "4" {
		return fmt.Errorf("it is a state file of version %s, and only version 4 is known; %s", version, saveHint)
	}
	var stored storedState
	err := json.Unmarshal(doc.text, &stored)
	if err != nil {
		return fmt.Errorf("it is not in the form of a state file: %w", err)
	}
	if s.Outputs, err = readOutputs(stored.Outputs); err != nil {
		return err
	}
	for _, r := range stored.Resources {
		path, err := parseModule(r.Module)
		if err != nil {
			return err
		}
		for _, instance := range r.Instances {
			key, err := instanceKey(untypedValue(instance.IndexKey), r.Type+"."+r.Name)
			if err != nil {
				return err
			}
			if instance.Deposed == "" {
				value := sync.OnceValue(func() cty.Value { return instance.value(r.Type) })
				s.add(path, r.Mode, r.Type, r.Name, &Instance{Key: key, DependsOn: instance.Dependencies, Value: value})
			}
		}
	}
	return nil
}

func (i storedInstance) value(resourceType string) cty.Value {
	attributes := make(map[string]cty.Value, len(i.Attributes))
	for name, raw := range i.Attributes {
		v, ok := dynamicValue(resourceType, raw)
		if !ok {
			v = untypedValue(raw)
		}
		attributes[name] = v
	}
	return pathMask(i.Sensitive).forResource(resourceType).apply(cty.ObjectVal(attributes))
}

// dynamicValue unwraps an attribute of no fixed type, which is stored with its
// type. A map of strings can look the same as a wrapped string, so that form
// counts only for the built-in resources, which have no such maps.
func dynamicValue(resourceType string, raw json.RawMessage) (v cty.Value, ok bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || len(fields) != 2 || fields["value"] == nil || fields["type"] == nil {
		return v, false
	}
	if fields["type"][0] != '[' && resourceType != "terraform_data" && resourceType != "terraform_remote_state" {
		return v, false
	}
	defer func() { _ = recover() }() // cty panics on some things that are not types
	v, err := typedValue(fields["value"], fields["type"])
	return v, err == nil
}

// untypedValue reads valid JSON; nothing at all is null.
func untypedValue(raw []byte) cty.Value {
	var decoded any
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	_ = dec.Decode(&decoded)
	return impliedValue(decoded)
}

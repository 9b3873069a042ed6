package inputs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfprov/hclspec/internal/providers"
	"tfprov/hclspec/secret"
)

// Instance is one object in state.
type Instance struct {
	Key Key
	// DependsOn holds the addresses, without keys, that Terraform recorded.
	DependsOn []string
	// Value returns the attributes as far as the document alone tells them.
	Value func() cty.Value
	// Fate is what a plan does with the object. Outside a [Plan] it is Kept.
	Fate Fate

	kind          resourceKind
	schemaVersion int64
	read          func() (cty.Value, *mask)
	// asWritten has the document's types and marks.
	asWritten func() cty.Value
	// mayLackMarks is set if the document may not say what the schema calls sensitive.
	mayLackMarks bool
	// stored is nil unless the document is a state file. For another,
	// fetchStored, if set, finds the object in one.
	stored      storedAttributes
	fetchStored func() (storedAttributes, error)
	// inherited, if set, gives secrets that make a string sensitive by being in it.
	inherited func() *secret.Set

	// The rest is nil until [Instance.bind].
	sources  *Sources
	state    *State
	resource *Resource
	// bySchema has what the schema tells, and byStateFile also the types that it leaves open.
	bySchema, byStateFile func() (typedObject, error)
}

// A resourceKind names a schema, in the words of "show -json".
type resourceKind struct {
	provider string // such as "registry.terraform.io/hashicorp/aws"
	mode     string // "managed" or "data"
	typeName string
}

type typedObject struct {
	value cty.Value
	// guessed names the attributes, sorted, with a collection whose type is not known.
	guessed []string
}

// newInstance returns an instance whose attributes are read when first wanted.
// read gives an object without marks, which may hold unknown values, and what
// the document says is sensitive in it. It may be called again, and must make a new mask.
func newInstance(kind resourceKind, key Key, read func() (cty.Value, *mask)) *Instance {
	i := &Instance{Key: key, kind: kind, read: read}
	i.asWritten = sync.OnceValue(func() cty.Value {
		object, sensitive := read()
		return sensitive.forResource(kind.typeName).apply(object)
	})
	i.Value = i.asWritten
	return i
}

// bind lets the instance ask for its schema. A copy of it must be bound anew.
func (i *Instance) bind(sources *Sources, state *State, resource *Resource) {
	i.sources, i.state, i.resource = sources, state, resource
	i.bySchema = sync.OnceValues(func() (typedObject, error) { return i.conform(i.stored) })
	i.byStateFile = sync.OnceValues(i.conformToStateFile)
}

// Object returns the attributes. Those that are named are sure to have their
// provider's type and sensitivity, and so are all if none is named. Where the
// folder lacks the provider they are as the document gives them, with a warning
// if that may show a secret.
func (i *Instance) Object(names ...string) (cty.Value, error) {
	if i.sources == nil {
		return i.Value(), nil
	}
	settled := !i.mayLackMarks && allPrimitive(i.Value(), names)
	// A state file names only its last writer, which may not have rewritten this object.
	if settled && i.stored == nil {
		return i.Value(), nil
	}
	schema, err := i.sources.schema(i.kind)
	switch {
	case schema == nil && settled:
		return i.Value(), nil
	case err != nil:
		return cty.DynamicVal, fmt.Errorf("the types of %s are not known, because %w", i.address(), err)
	case schema == nil:
		i.sources.warnOfNoSchema(i)
		return i.Value(), nil
	}
	typed, err := i.bySchema()
	if err == nil && typed.firstGuessed(names) != "" {
		typed, err = i.byStateFile()
	}
	if err != nil {
		return cty.DynamicVal, fmt.Errorf("the types of %s are not known, because %w", i.address(), err)
	}
	if name := typed.firstGuessed(names); name != "" {
		i.sources.warnOfLostType(i, name)
	}
	return typed.value, nil
}

func (i *Instance) address() string { return i.resource.String() + i.Key.String() }

// allPrimitive reports whether JSON has told the types of the named attributes.
func allPrimitive(object cty.Value, names []string) bool {
	object, _ = object.Unmark()
	for _, name := range names {
		if !object.Type().IsObjectType() || !object.Type().HasAttribute(name) || !object.Type().AttributeType(name).IsPrimitiveType() {
			return false
		}
	}
	return len(names) > 0
}

// firstGuessed returns the first of the named attributes, or of all, whose type is not known.
func (t typedObject) firstGuessed(names []string) string {
	for _, name := range t.guessed {
		if len(names) == 0 || slices.Contains(names, name) {
			return name
		}
	}
	return ""
}

// conform applies the schema, and takes the types that it leaves open from stored.
func (i *Instance) conform(stored storedAttributes) (typedObject, error) {
	schema, err := i.sources.schema(i.kind)
	if err != nil {
		return typedObject{}, err
	}
	object, sensitive := i.read()
	if !object.IsKnown() || object.IsNull() {
		return typedObject{value: i.Value()}, nil
	}
	var typed typedObject
	attributes := map[string]cty.Value{}
	for name, v := range object.AsValueMap() {
		// Nothing can say whether an attribute that the provider has dropped was a secret.
		if schema.Attributes[name] != nil || !i.mayLackMarks {
			attributes[name] = v
		}
	}
	for name, a := range schema.Attributes {
		given, present := attributes[name]
		if !present {
			// From another version, the provider's upgrade might have given it a value.
			if schema.Version == i.schemaVersion {
				attributes[name] = a.Absent()
			}
			continue
		}
		v, guessed := i.conformAttribute(a, given, stored[name])
		attributes[name] = v
		if guessed {
			typed.guessed = append(typed.guessed, name)
		}
	}
	slices.Sort(typed.guessed)
	object = cty.ObjectVal(attributes)
	sensitive = sensitive.plusPaths(schema.SensitivePaths(object)).forResource(i.kind.typeName)
	typed.value = i.inherit(sensitive.apply(object))
	return typed, nil
}

func (i *Instance) conformAttribute(a *providers.Attribute, given cty.Value, stored json.RawMessage) (v cty.Value, guessed bool) {
	if stored != nil && a.Type.HasDynamicTypes() {
		exact, ok := storedValue(stored, a.Type)
		// Another document's object may be older or newer than this one.
		if ok && (i.stored != nil || sameJSON(exact, given)) {
			return exact, false
		}
	}
	return a.Conform(given)
}

func storedValue(raw json.RawMessage, ty cty.Type) (v cty.Value, ok bool) {
	defer func() { _ = recover() }() // cty panics on some things that are not types
	v, err := ctyjson.Unmarshal(raw, ty)
	return v, err == nil
}

func sameJSON(a, b cty.Value) bool {
	if !a.IsWhollyKnown() || !b.IsWhollyKnown() {
		return false
	}
	first, errFirst := ctyjson.SimpleJSONValue{Value: a}.MarshalJSON()
	second, errSecond := ctyjson.SimpleJSONValue{Value: b}.MarshalJSON()
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

func (i *Instance) conformToStateFile() (typedObject, error) {
	if i.fetchStored == nil {
		return i.bySchema()
	}
	stored, err := i.fetchStored()
	if err != nil {
		return typedObject{}, err
	}
	return i.conform(stored)
}

func (i *Instance) inherit(v cty.Value) cty.Value {
	if i.inherited == nil {
		return v
	}
	return markHolders(v, i.inherited())
}

package providers

import (
	"context"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/proto"

	"tfprov/hclspec/internal/providers/wire"
)

// Schema describes the objects of one type of resource or data source.
type Schema struct {
	// Version rises when the provider must rewrite what is stored.
	Version int64
	// Attributes include the nested blocks.
	Attributes map[string]*Attribute
}

// Attribute is an attribute or a nested block.
type Attribute struct {
	Type cty.Type

	sensitive bool
	// nested describes the objects that the attribute holds, as nesting says.
	nested  map[string]*Attribute
	nesting wire.Nesting
	isBlock bool
}

// Schema returns nil if the provider has no such type. It starts the provider
// only if the cache lacks its schemas.
func (f *Folder) Schema(ctx context.Context, source, typeName string, isData bool) (*Schema, error) {
	p, err := f.find(source)
	if err != nil {
		return nil, err
	}
	all, err := p.allSchemas(ctx)
	if err != nil {
		return nil, err
	}
	encoded, found := all.GetResources()[typeName]
	if isData {
		encoded, found = all.GetDataSources()[typeName]
	}
	if !found {
		return nil, nil
	}
	schema, err := decodeSchema(encoded)
	if err != nil {
		return nil, fmt.Errorf("%s gave a schema for %s that is not valid: %w", p, typeName, err)
	}
	return schema, nil
}

func (p *provider) allSchemas(ctx context.Context) (*wire.Schemas, error) {
	return p.schemas.get(func() (*wire.Schemas, error) { return p.loadSchemas(ctx) })
}

func (p *provider) loadSchemas(ctx context.Context) (*wire.Schemas, error) {
	path := p.cachePath()
	if cached := readCache(path); cached != nil {
		return cached, nil
	}
	process, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	defer process.stop()
	schemas, err := process.schemas(ctx)
	if err == nil {
		err = trim(schemas)
	}
	if err != nil {
		return nil, fmt.Errorf("%s did not give its schemas: %w", p, err)
	}
	if path != "" {
		_ = writeCache(path, schemas) // the next run only has to ask again
	}
	return schemas, nil
}

func (p *process) schemas(ctx context.Context) (*wire.Schemas, error) {
	method := "GetProviderSchema"
	if p.protocol == 5 {
		method = "GetSchema"
	}
	all := &wire.Schemas{}
	if err := p.call(ctx, method, &wire.Empty{}, all); err != nil {
		return nil, err
	}
	return all, firstError(all.GetDiagnostics())
}

// trim removes what is never read, such as descriptions.
func trim(all *wire.Schemas) error {
	all.Diagnostics = nil
	all.ProtoReflect().SetUnknown(nil)
	for _, group := range []map[string][]byte{all.GetResources(), all.GetDataSources()} {
		for name, encoded := range group {
			schema := &wire.Schema{}
			err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, schema)
			if err == nil {
				group[name], err = proto.Marshal(schema)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func decodeSchema(encoded []byte) (*Schema, error) {
	schema := &wire.Schema{}
	if err := proto.Unmarshal(encoded, schema); err != nil {
		return nil, err
	}
	attributes, err := decodeBlock(schema.GetBlock())
	return &Schema{Version: schema.GetVersion(), Attributes: attributes}, err
}

func decodeBlock(block *wire.Block) (map[string]*Attribute, error) {
	attributes := map[string]*Attribute{}
	for _, a := range block.GetAttributes() {
		decoded, err := decodeAttribute(a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.GetName(), err)
		}
		attributes[a.GetName()] = decoded
	}
	for _, b := range block.GetBlocks() {
		nested, err := decodeBlock(b.GetBlock())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.GetName(), err)
		}
		a := nest(nested, b.GetNesting())
		a.isBlock = true
		// Such blocks may differ in type, so they make a tuple or an object.
		if a.Type.HasDynamicTypes() && (a.Type.IsListType() || a.Type.IsMapType()) {
			a.Type = cty.DynamicPseudoType
		}
		attributes[b.GetName()] = a
	}
	return attributes, nil
}

func decodeAttribute(a *wire.Attribute) (*Attribute, error) {
	if a.GetNestedType() == nil {
		ty, err := decodeType(a.GetType())
		if err != nil {
			return nil, err
		}
		return &Attribute{Type: ty.WithoutOptionalAttributesDeep(), sensitive: a.GetSensitive()}, nil
	}
	nested, err := decodeBlock(&wire.Block{Attributes: a.GetNestedType().GetAttributes()})
	if err != nil {
		return nil, err
	}
	decoded := nest(nested, a.GetNestedType().GetNesting())
	decoded.sensitive = a.GetSensitive()
	return decoded, nil
}

func decodeType(encoded []byte) (ty cty.Type, err error) {
	defer func() {
		if recover() != nil { // cty panics on some things that are not types
			err = fmt.Errorf("%q is not a type", encoded)
		}
	}()
	return ctyjson.UnmarshalType(encoded)
}

func nest(attributes map[string]*Attribute, nesting wire.Nesting) *Attribute {
	types := make(map[string]cty.Type, len(attributes))
	for name, a := range attributes {
		types[name] = a.Type
	}
	ty := cty.Object(types)
	switch nesting {
	case wire.Nesting_LIST:
		ty = cty.List(ty)
	case wire.Nesting_SET:
		ty = cty.Set(ty)
	case wire.Nesting_MAP:
		ty = cty.Map(ty)
	}
	return &Attribute{Type: ty, nested: attributes, nesting: nesting}
}

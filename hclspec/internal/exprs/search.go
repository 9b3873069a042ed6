package exprs

import (
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// A search is a call that wants one element of a collection. cty looks through
// every argument for marks, several times. So the function is given an excerpt,
// for which its result, its errors and what it tells of secrets are the same.
type search struct {
	// args are the values of the call's arguments.
	args []cty.Value
	// collection is the first of them without its marks. It is known and not null.
	collection cty.Value
	// catalog returns nil if the collection is not the same for many evaluations.
	catalog func() *catalog
}

// An excerpt takes the place of a search's first two arguments.
type excerpt struct {
	collection, key cty.Value
	// position, unless zero, replaces the result: it is where the element was.
	position int
}

// excerpts cut down the collection, for each function, if they can.
var excerpts = map[string]func(search) (excerpt, bool){
	"element":  search.element,
	"lookup":   search.lookup,
	"contains": search.contains,
	"index":    search.index,
}

func isSearch(call *hclsyntax.FunctionCallExpr) bool {
	name, args := plainName(call.Name), len(call.Args)
	return excerpts[name] != nil && !call.ExpandFinal && (args == 2 || args == 3 && name == "lookup")
}

func (e *evaluation) searching(call *hclsyntax.FunctionCallExpr, args []part) hclsyntax.Expression {
	cut := excerpts[plainName(call.Name)]
	return &custom{call, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		short := *call
		short.Args = slices.Clone(call.Args)
		s := search{args: make([]cty.Value, len(args))}
		effects := e.effects()
		short.Args[0], s.args[0] = evaluated(call.Args[0], ctx)
		repeatable := e.repeatable(effects)
		for i := 1; i < len(args); i++ {
			short.Args[i], s.args[i] = evaluated(call.Args[i], ctx)
		}
		s.collection, _ = s.args[0].Unmark()
		if slices.ContainsFunc(s.args, isNil) || !s.collection.IsKnown() || s.collection.IsNull() {
			return short.Value(ctx)
		}
		s.catalog = func() *catalog {
			if !repeatable {
				return nil
			}
			return e.Memo.catalogOf(args[0], s.args[0], ctx)
		}
		x, ok := cut(s)
		if !ok {
			return short.Value(ctx)
		}
		short.Args[0] = settled(call.Args[0], x.collection, nil)
		short.Args[1] = settled(call.Args[1], x.key, nil)
		value, diags := short.Value(ctx)
		if x.position > 0 && len(diags) == 0 {
			value = cty.NumberIntVal(int64(x.position))
		}
		return value, diags
	}}
}

func isNil(v cty.Value) bool { return v.Type() == cty.NilType }

func (s search) isSequence() bool {
	return s.collection.Type().IsListType() || s.collection.Type().IsTupleType()
}

// key returns the second argument as a ty, if that is known and plain.
func (s search) key(ty cty.Type) (cty.Value, bool) {
	key, err := convert.Convert(s.args[1], ty)
	return key, err == nil && !key.IsMarked() && key.IsKnown() && !key.IsNull()
}

func (s search) element() (excerpt, bool) {
	key, ok := s.key(cty.Number)
	if !ok || !s.isSequence() || s.collection.LengthInt() == 0 {
		return excerpt{}, false
	}
	index, accuracy := key.AsBigFloat().Int64()
	if accuracy != big.Exact || index != int64(int32(index)) {
		return excerpt{}, false
	}
	length := int64(s.collection.LengthInt())
	found := s.collection.Index(cty.NumberIntVal((index%length + length) % length))
	return excerpt{collection: cty.TupleVal([]cty.Value{found}).WithSameMarks(s.args[0]), key: cty.Zero}, true
}

func (s search) lookup() (excerpt, bool) {
	key, ok := s.key(cty.String)
	if !ok {
		return excerpt{}, false
	}
	name := key.AsString()
	var kept cty.Value
	switch ty := s.collection.Type(); {
	case ty.IsObjectType() && ty.HasAttribute(name):
		kept = cty.ObjectVal(map[string]cty.Value{name: s.collection.GetAttr(name)})
	case ty.IsMapType() && s.collection.HasIndex(key).True():
		kept = cty.MapVal(map[string]cty.Value{name: s.collection.Index(key)})
	case ty.IsObjectType() && s.missHidesNothing():
		kept = cty.EmptyObjectVal
	case ty.IsMapType() && s.missHidesNothing():
		kept = cty.MapValEmpty(ty.ElementType())
	default:
		return excerpt{}, false
	}
	return excerpt{collection: kept.WithSameMarks(s.args[0]), key: key}, true
}

// missHidesNothing reports whether the secrets in a map have no bearing on a
// lookup that fails. They would on the words of an error, and on a marked result.
func (s search) missHidesNothing() bool {
	if len(s.args) == 3 && !s.args[0].IsMarked() && !s.args[2].ContainsMarked() {
		return true
	}
	c := s.catalog()
	return c != nil && len(c.marks) == 0
}

func (s search) contains() (excerpt, bool) {
	if !s.isSequence() && !s.collection.Type().IsSetType() {
		return excerpt{}, false
	}
	x, ok := s.find()
	x.position = 0
	return x, ok
}

func (s search) index() (excerpt, bool) {
	if !s.isSequence() {
		return excerpt{}, false
	}
	// A sensitive position is a secret of its own, which the function must give.
	x, ok := s.find()
	return x, ok && !x.collection.IsMarked() && !x.key.IsMarked()
}

// find keeps the first element that equals the second argument, if there is one,
// and the marks of all.
func (s search) find() (excerpt, bool) {
	c := s.catalog()
	if c == nil {
		return excerpt{}, false
	}
	x := excerpt{collection: cty.EmptyTupleVal.WithMarks(c.marks), key: s.args[1]}
	sought, _ := x.key.Unmark()
	if !sought.IsKnown() {
		return x, true
	}
	label, ok := labelOf(sought)
	if !ok || !c.whollyKnown {
		return excerpt{}, false
	}
	if position, found := c.positions[label]; found {
		x.collection, x.position = cty.TupleVal([]cty.Value{sought}).WithMarks(c.marks), position
	}
	return x, true
}

// A catalog is what one walk through a collection tells.
type catalog struct {
	// marks are those at any depth.
	marks       cty.ValueMarks
	whollyKnown bool
	// positions holds the first element with each label.
	positions map[string]int
}

func (m *Memo) catalogOf(p part, collection cty.Value, ctx *hcl.EvalContext) *catalog {
	variant, ok := p.variant(ctx)
	if !ok {
		return nil
	}
	c := m.catalogs[p.original][variant]
	if c == nil && m.catalogs.hasRoom(p.original) {
		c = newCatalog(collection)
		m.catalogs.put(p.original, variant, c)
	}
	return c
}

func newCatalog(collection cty.Value) *catalog {
	bare, marks := collection.UnmarkDeep()
	c := &catalog{marks: marks, whollyKnown: bare.IsWhollyKnown(), positions: map[string]int{}}
	for position, element := range slices.Backward(bare.AsValueSlice()) {
		if label, ok := labelOf(element); ok {
			c.positions[label] = position
		}
	}
	return c
}

// labelOf returns a text that a string or whole number shares with just its equals.
func labelOf(v cty.Value) (label string, ok bool) {
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		return "s" + v.AsString(), true
	case v.Type() == cty.Number:
		if whole, accuracy := v.AsBigFloat().Int64(); accuracy == big.Exact {
			return "n" + big.NewInt(whole).String(), true
		}
	}
	return "", false
}

package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/sensitive"
)

// A reach says in which scopes a named value is the same.
type reach int

const (
	everywhere reach = iota
	inStep
)

func (s *Scope) reachOf(uses *config.Uses) reach {
	if len(uses.Captured) > 0 || len(uses.Targets) > 0 && s.Resolving() {
		return inStep
	}
	return everywhere
}

// local returns local.NAME. One that reads captured values depends on the step
// that asks, and is remembered in its scope.
func (s *Scope) local(attr *hcl.Attribute, at hcl.Range) result {
	m, name, uses := s.module, "local."+attr.Name, s.Uses(attr.Expr)
	scope, home := m.scope(), m.evaluator.cells
	if s.reachOf(uses) == inStep {
		scope, home = s.forLocals(), s.stepCells
	}
	return m.remember(home, name, at, func() result {
		c := scope.context(attr.Expr)
		if len(uses.Captured)+len(uses.Targets) > 0 {
			maps.Copy(c.Functions, m.evaluator.replaying(cellName{m, name}))
		}
		return c.evaluate()
	})
}

// forLocals is s without the names of its instance, which locals cannot see.
func (s *Scope) forLocals() *Scope {
	inner := *s
	inner.bound, inner.instance = nil, nil
	if captured, ok := s.bound["captured"]; ok {
		inner.bound = map[string]cty.Value{"captured": captured}
	}
	return &inner
}

// impureCall is the nth call with the same arguments in a named value.
type impureCall struct {
	in   cellName
	call string
	nth  int
}

// replaying returns the impure functions for one evaluation of a named value. They
// repeat their answers when captured values make it be evaluated again.
func (e *Evaluator) replaying(in cellName) map[string]function.Function {
	table, calls := map[string]function.Function{}, map[string]int{}
	for _, name := range []string{"bcrypt", "timestamp", "uuid"} {
		table[name] = funcs.Around(e.functions.Functions[name], func(args []cty.Value) (cty.Value, error) {
			call := name + sensitive.Reveal(cty.TupleVal(args))
			key := impureCall{in, call, calls[call]}
			calls[call]++
			if value, ok := e.impure[key]; ok {
				return value, nil
			}
			value, err := e.functions.Functions[name].Call(args)
			if err == nil {
				e.impure[key] = value
			}
			return value, err
		})
		table["core::"+name] = table[name]
	}
	return table
}

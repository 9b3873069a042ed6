package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/sensitive"
)

// A reach says in which scopes a named value is the same.
type reach int

const (
	everywhere reach = iota
	inInstance
	inStep
)

func (s *Scope) reachOf(uses *config.Uses) reach {
	switch {
	case len(uses.Captured) > 0, len(uses.Targets) > 0 && s.Resolving():
		return inStep
	case uses.Instance && s.caller != nil:
		return inInstance
	}
	return everywhere
}

// home returns where a named value is remembered.
func (s *Scope) home(uses *config.Uses) *memory {
	if s.reachOf(uses) == inStep {
		return s.ofStep
	}
	return s.lasting(uses)
}

// lasting is home for what stays the same about a value, whatever is captured.
func (s *Scope) lasting(uses *config.Uses) *memory {
	if uses.Instance && s.caller != nil {
		return s.ofInstance
	}
	return &s.module.evaluator.shared
}

func (s *Scope) local(attr *hcl.Attribute, at hcl.Range) result {
	name, uses := cellName{s.module, "local." + attr.Name}, s.Uses(attr.Expr)
	return s.module.remember(s.home(uses), name.name, at, func() result {
		return s.forLocals().defining(name, s.lasting(uses), attr.Expr)
	})
}

// defining evaluates the expression of a named value.
func (s *Scope) defining(name cellName, lasting *memory, expr hcl.Expression) result {
	c := s.context(expr)
	if uses := s.Uses(expr); len(uses.Captured)+len(uses.Targets) > 0 {
		maps.Copy(c.Functions, s.module.evaluator.replaying(name, lasting))
	}
	return c.evaluate()
}

// CheckLocals evaluates every local, used or not.
func (s *Scope) CheckLocals() (diags hcl.Diagnostics) {
	scope := s.WithCaptured(cty.DynamicVal, nil)
	for _, attr := range config.InOrder(s.module.config.Locals) {
		diags = diag.Merge(diags, scope.local(attr, attr.NameRange).diags)
	}
	return diags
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
func (e *Evaluator) replaying(in cellName, lasting *memory) map[string]function.Function {
	if lasting.impure == nil {
		lasting.impure = map[impureCall]cty.Value{}
	}
	table, calls := map[string]function.Function{}, map[string]int{}
	for _, name := range exprs.ImpureFunctions {
		table[name] = funcs.Around(e.functions.Functions[name], func(args []cty.Value) (cty.Value, error) {
			call := name + sensitive.Reveal(cty.TupleVal(args))
			key := impureCall{in, call, calls[call]}
			calls[call]++
			if value, ok := lasting.impure[key]; ok {
				return value, nil
			}
			value, err := e.functions.Functions[name].Call(args)
			if err == nil {
				lasting.impure[key] = value
			}
			return value, err
		})
		table["core::"+name] = table[name]
	}
	return table
}

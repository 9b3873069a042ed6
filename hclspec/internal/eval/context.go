package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/refs"
)

// A context holds the functions, and just those values that one expression needs.
type context struct {
	*hcl.EvalContext
	scope *Scope
	expr  hcl.Expression
	// found has the problems of the names. What failed is unknown.
	found result
}

func (s *Scope) context(expr hcl.Expression) *context {
	e := s.module.evaluator
	c := &context{EvalContext: e.functions.NewChild(), scope: s, expr: expr}
	needs := e.analyse(expr)
	var names tree
	results := map[*use]result{}
	for _, u := range needs.uses {
		if value, ok := s.bound[u.root()]; ok {
			names.set(u.names[:1], value)
			continue
		}
		results[u] = s.module.withhold(s.resolve(u))
		names.set(u.names, results[u].value)
	}
	c.Variables, c.Functions = names.values(), map[string]function.Function{}
	for _, name := range needs.providerCalls {
		c.Functions[name] = e.functionOptions.Watch(name, c.providerFunction(name))
	}
	for _, u := range needs.uses {
		c.found = c.found.with(results[u].reaching(c.key, u.paths...))
	}
	return c
}

// providerFunction stands in for one that cannot be had with a function whose result is unknown.
func (c *context) providerFunction(name string) function.Function {
	e, files := c.scope.module.evaluator, c.scope.module.evaluator.Root
	if m := c.scope.module.terraform; m != nil {
		files = m.files
	}
	fn, err := e.Source.function(files.ProviderFunction(name))
	if err != nil {
		c.found = c.found.with(failed(diag.Error(c.expr.Range(), "Provider function is not available", "%s cannot be called: %s.", name, err)).withholding())
		return unknownFunction
	}
	return fn
}

var unknownFunction = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

func (c *context) evaluate() result {
	if diags := checkTargetUses(c.scope.Uses(c.expr)); diags.HasErrors() {
		return failed(diags).with(c.found)
	}
	value, diags := c.value(c.expr)
	r := result{value: value, diags: c.scope.explain(c.expr, diags)}
	if r.failed() && c.scope.module.terraform != nil {
		r = r.withholding()
		if rest := c.withoutFailures(c.expr); !rest.IsWhollyKnown() {
			r.value = rest
		}
	}
	return r.with(c.found).reaching(c.key, nil)
}

// key evaluates the key of a step into a value. It is unknown if it fails.
func (c *context) key(expr hcl.Expression) cty.Value {
	value, diags := c.value(expr)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// value evaluates the context's expression, or a part of it.
func (c *context) value(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	e := c.scope.module.evaluator
	e.evaluating = c
	return exprs.Setting{
		Memo:       &c.scope.module.memo,
		Varies:     c.varies,
		Untyped:    c.isUntyped,
		Effects:    func() int { return e.Tally.Impure + e.Tracker.Effects() },
		ShareFiles: !c.scope.Resolving() && e.reads == nil,

		WarnOfUntypedBranches: len(c.found.withheld) > 0,
	}.Evaluate(expr, c.EvalContext)
}

var instanceNames = []string{"self", "count", "each"}

// varies reports whether a name may have another value in another scope of the module.
func (c *context) varies(ref hcl.Traversal) bool {
	s, root := c.scope, ref.RootName()
	name, _ := refs.NameAt(ref, 1)
	_, isBound := s.bound[root]
	_, isGiven := c.Variables[root]
	switch {
	case isBound, !isGiven, slices.Contains(instanceNames, root):
		return true
	case s.module.config.Target(root, name) != nil:
		return s.Resolving()
	}
	return s.reachOf(s.module.config.NameUses(root, name)) != everywhere
}

// isUntyped reports whether a name's value comes from JSON that has lost its types.
func (c *context) isUntyped(ref hcl.Traversal) bool {
	s, root := c.scope, ref.RootName()
	name, _ := refs.NameAt(ref, 1)
	_, isBound := s.bound[root]
	switch {
	case isBound, s.module.config.Target(root, name) != nil:
		return false
	case root == "self" && s.instance == nil:
		return true
	case slices.Contains([]string{"var", "local", "count", "each", "path", "terraform", "tofu"}, root):
		return false
	}
	return !s.module.evaluator.Source.hasSchemas()
}

// A tree gathers values under their names. A leaf hides what is below it.
type tree struct {
	leaf     *cty.Value
	branches map[string]*tree
}

// set leaves the last name out if the value is cty.NilVal.
func (t *tree) set(names []string, v cty.Value) {
	if v == cty.NilVal {
		names = names[:len(names)-1]
	}
	for _, name := range names {
		if t.branches == nil {
			t.branches = map[string]*tree{}
		}
		if t.branches[name] == nil {
			t.branches[name] = &tree{}
		}
		t = t.branches[name]
	}
	if v != cty.NilVal {
		t.leaf = &v
	}
}

func (t *tree) values() map[string]cty.Value {
	values := make(map[string]cty.Value, len(t.branches))
	for name, branch := range t.branches {
		if branch.leaf != nil {
			values[name] = *branch.leaf
		} else {
			values[name] = cty.ObjectVal(branch.values())
		}
	}
	return values
}

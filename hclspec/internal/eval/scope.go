package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/refs"
	"tfprov/hclspec/internal/tfmodule"
)

// Scope is a place where expressions stand: a module, an instance or a step.
type Scope struct {
	module *module
	// bound holds self, count, each, captured and iterators.
	bound map[string]cty.Value
	// instance gives self, count and each where they come from Terraform.
	instance *Instance
	known    Captures
	// stepCells holds the values that depend on what has been captured.
	stepCells cells
}

// With returns a scope in which name stands for value.
func (s *Scope) With(name string, value cty.Value) *Scope {
	inner := *s
	inner.bound = map[string]cty.Value{}
	maps.Copy(inner.bound, s.bound)
	inner.bound[name] = value
	return &inner
}

// WithCaptured returns the scope of a step. own is what the earlier steps of its
// instance capture, and known is nil until the step is about to run.
func (s *Scope) WithCaptured(own cty.Value, known Captures) *Scope {
	inner := s.With("captured", own)
	inner.known, inner.stepCells = known, cells{}
	return inner
}

// Resolving reports whether the scope has captured values.
func (s *Scope) Resolving() bool { return s.known != nil }

// Uses returns what an expression of the scope reads of captured values and targets.
func (s *Scope) Uses(expr hcl.Expression) *config.Uses { return s.module.config.Uses(expr) }

// Eval evaluates an expression. After an error, the value is unknown.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	r := s.evaluate(expr)
	return r.value, r.diags
}

// Argument is [Scope.Eval] for a value that goes into a plan. It also reports
// whether the value holds a secret that is too short to mask.
func (s *Scope) Argument(expr hcl.Expression) (value cty.Value, suppress bool, diags hcl.Diagnostics) {
	c := s.context(expr)
	r := c.evaluate()
	return r.value, s.module.evaluator.Tracker.Settle(r.value, expr, c.EvalContext), r.diags
}

func (s *Scope) evaluate(expr hcl.Expression) result { return s.context(expr).evaluate() }

// A context holds the functions, and just those values that one expression needs.
type context struct {
	*hcl.EvalContext
	scope *Scope
	expr  hcl.Expression
	// found has the problems of the names. What failed is unknown.
	found result
}

func (s *Scope) context(expr hcl.Expression) *context {
	c := &context{scope: s, expr: expr}
	var names tree
	for _, u := range s.module.evaluator.usesIn(expr) {
		if value, ok := s.bound[u.root()]; ok {
			names.set(u.names[:1], value)
			continue
		}
		r := s.resolve(u)
		names.set(u.names, r.value)
		c.found = c.found.with(r)
	}
	for _, name := range exprs.ProviderCalls(expr) {
		c.found = c.found.with(failed(diag.Error(expr.Range(), "Provider function is not available", "%s is computed by a provider, and tfprov runs none.", name)))
	}
	c.EvalContext = &hcl.EvalContext{Variables: names.values(), Functions: s.module.evaluator.functions}
	return c
}

func (c *context) evaluate() result {
	s := c.scope
	if diags := checkTargetUses(s.Uses(c.expr)); diags.HasErrors() {
		return failed(diags).with(c.found)
	}
	value, diags := exprs.Evaluate(c.expr, c.EvalContext)
	return result{value: value}.with(c.found).with(result{diags: s.explain(c.expr, diags)})
}

// NeverNull reports whether an unknown value is sure to be set in the end: it
// is so for an output, and for a variable that does not default to null.
func (s *Scope) NeverNull(expr hcl.Expression, value cty.Value) bool {
	if bare, _ := value.Unmark(); bare.Range().DefinitelyNotNull() {
		return true
	}
	e := s.module.evaluator
	ref, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(ref.Traversal) != 2 || ref.Traversal.RootName() != "var" || e.Source.Complete() {
		return false
	}
	name, _ := refs.NameAt(ref.Traversal, 1)
	if v := s.module.config.Variables[name]; v != nil {
		return v.Default == cty.NilVal || !v.Default.IsNull()
	}
	return e.Root.Declared(tfmodule.Variable, name) == nil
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

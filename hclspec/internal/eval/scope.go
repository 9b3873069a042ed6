package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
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
	// caller is where the include block stands, in the scope of an included folder.
	caller *Scope
	known  Captures
	// These hold the values that depend on the instance, and on what has been captured.
	ofInstance, ofStep *memory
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
	inner.known, inner.ofStep = known, &memory{}
	return inner
}

// Resolving reports whether the scope has captured values.
func (s *Scope) Resolving() bool { return s.known != nil }

// Uses returns what an expression of the scope reads of captured values and targets.
func (s *Scope) Uses(expr hcl.Expression) *config.Uses { return s.module.config.Uses(expr) }

// Eval evaluates an expression. After an error, the value is unknown.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	return s.evaluate(expr).final()
}

// Argument is [Scope.Eval] for a value that goes into a plan. It also reports
// whether the value holds a secret that is too short to mask.
func (s *Scope) Argument(expr hcl.Expression) (value cty.Value, suppress bool, diags hcl.Diagnostics) {
	c := s.context(expr)
	value, diags = c.evaluate().final()
	return value, s.module.evaluator.Tracker.Settle(value, expr, c.EvalContext), diags
}

func (s *Scope) evaluate(expr hcl.Expression) result { return s.context(expr).evaluate() }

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
	if s.caller != nil {
		return false
	}
	if v := s.module.config.Variables[name]; v != nil {
		return v.Default == cty.NilVal || !v.Default.IsNull()
	}
	return e.Root.Declared(tfmodule.Variable, name) == nil
}

package eval

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/tfmodule"
)

// Scope is a place where expressions stand: the top level, an instance or a step.
type Scope struct {
	evaluator *Evaluator
	// bound holds self, count, each, captured and iterators.
	bound map[string]cty.Value
	// resource gives count and each to an instance that comes from state.
	resource *tfmodule.Scope
	// inTerraform is set if the expressions are from a .tf file, so that
	// resource gives every name.
	inTerraform bool
	known       Captures
	locals      map[string]result
}

// Scope returns the top level.
func (e *Evaluator) Scope() *Scope { return &Scope{evaluator: e, locals: map[string]result{}} }

// ResourceScope returns the scope of a target's instance that comes from state.
func (e *Evaluator) ResourceScope(instance tfmodule.Instance) *Scope {
	e.Tracker.Add(instance.Self)
	s := e.Scope().With("self", instance.Self)
	s.resource = instance.Scope
	return s
}

// TerraformScope returns the scope of a resource's own blocks in its .tf file.
func (e *Evaluator) TerraformScope(instance tfmodule.Instance) *Scope {
	s := e.ResourceScope(instance)
	s.inTerraform = true
	return s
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
	inner.known, inner.locals = known, map[string]result{}
	return inner
}

// Resolving reports whether the scope has captured values.
func (s *Scope) Resolving() bool { return s.known != nil }

// Eval evaluates an expression. After an error, the value is unknown.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	value, _, diags := s.eval(expr)
	return value, diags
}

// Argument is [Scope.Eval] for a value that goes into a plan. It also reports
// whether the value holds a secret that is too short to mask.
func (s *Scope) Argument(expr hcl.Expression) (value cty.Value, suppress bool, diags hcl.Diagnostics) {
	value, ctx, diags := s.eval(expr)
	return value, s.evaluator.Tracker.Settle(value, expr, ctx), diags
}

func (s *Scope) eval(expr hcl.Expression) (cty.Value, *hcl.EvalContext, hcl.Diagnostics) {
	ctx, diags := s.context(expr)
	value, more := s.evalIn(expr, ctx)
	if diags = diag.Merge(diags, more); diags.HasErrors() {
		value = cty.DynamicVal
	}
	return value, ctx, diags
}

func (s *Scope) evalIn(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diags := exprs.Evaluate(expr, ctx)
	if diags.HasErrors() {
		return cty.DynamicVal, s.explain(expr, diags)
	}
	return value, diags
}

// NeverNull reports whether an unknown value is sure to be set in the end: it
// is so for an output, and for a variable that does not default to null.
func (s *Scope) NeverNull(expr hcl.Expression, value cty.Value) bool {
	if bare, _ := value.Unmark(); bare.Range().DefinitelyNotNull() {
		return true
	}
	ref, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(ref.Traversal) != 2 || ref.Traversal.RootName() != "var" || !s.evaluator.Checking {
		return false
	}
	name, _ := config.NameAt(ref.Traversal, 1)
	if decl := s.evaluator.Config.Variables[name]; decl != nil {
		return decl.Default == cty.NilVal || !decl.Default.IsNull()
	}
	return !s.evaluator.Root.Declares(tfmodule.Variable, name)
}

// references is what is worked out once for an expression, however many
// instances evaluate it.
type references struct {
	all []hcl.Traversal
	// fromRoot holds the names that the Terraform root module has given.
	fromRoot map[string]cty.Value
	diags    hcl.Diagnostics
}

func (e *Evaluator) referencesOf(expr hcl.Expression) *references {
	if _, native := expr.(hclsyntax.Expression); !native {
		return &references{all: tfmodule.References(expr)}
	}
	refs := e.references[expr]
	if refs == nil {
		refs = &references{all: tfmodule.References(expr), diags: checkTargetUses(e.Config.Uses(expr))}
		e.references[expr] = refs
	}
	return refs
}

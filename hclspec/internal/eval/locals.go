package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/tfmodule"
)

// local returns local.NAME. One that reads captured values depends on the step
// that asks, and is remembered in its scope.
func (s *Scope) local(attr *hcl.Attribute, at hcl.Range) result {
	e := s.evaluator
	uses := e.Config.Uses(attr.Expr)
	scope, memory := e.Scope(), e.locals
	if len(uses.Captured) > 0 || len(uses.Targets) > 0 && s.known != nil {
		scope, memory = s.forLocals(), s.locals
	}
	if r, ok := memory[attr.Name]; ok {
		return r
	}
	if i := slices.Index(e.resolving, attr.Name); i >= 0 {
		return failed(diag.Error(at, "Cycle between local values", "Each of these needs the next: local.%s -> local.%s.",
			strings.Join(e.resolving[i:], " -> local."), attr.Name))
	}
	e.resolving = append(e.resolving, attr.Name)
	ctx, diags := scope.context(attr.Expr)
	if len(uses.Captured)+len(uses.Targets) > 0 {
		ctx = ctx.NewChild()
		ctx.Functions = e.replaying(attr.Name)
	}
	value, more := scope.evalIn(attr.Expr, ctx)
	e.resolving = e.resolving[:len(e.resolving)-1]

	r := result{value, diag.Merge(diags, more)}
	if r.diags.HasErrors() {
		r.value = cty.DynamicVal
	}
	memory[attr.Name] = r
	return r
}

// forLocals is s without the names of its instance, which locals cannot see.
func (s *Scope) forLocals() *Scope {
	inner := &Scope{evaluator: s.evaluator, known: s.known, locals: s.locals}
	if captured, ok := s.bound["captured"]; ok {
		inner.bound = map[string]cty.Value{"captured": captured}
	}
	return inner
}

// impureCall is the nth call with the same arguments in a local.
type impureCall struct {
	local, call string
	nth         int
}

// replaying returns the impure functions for one evaluation of a local. They
// repeat their answers when captured values make it be evaluated again.
func (e *Evaluator) replaying(local string) map[string]function.Function {
	table, calls := map[string]function.Function{}, map[string]int{}
	for _, name := range []string{"bcrypt", "timestamp", "uuid"} {
		table[name] = funcs.Around(e.functions[name], func(args []cty.Value) (value cty.Value, err error) {
			call := name + sensitive.Reveal(cty.TupleVal(args))
			key := impureCall{local, call, calls[call]}
			calls[call]++
			value, ok := e.impure[key]
			if !ok {
				if value, err = e.functions[name].Call(args); err == nil {
					e.impure[key] = value
				}
			}
			return value, err
		})
		table["core::"+name] = table[name]
	}
	return table
}

func (e *Evaluator) unknownLocal(name string, at hcl.Range) hcl.Diagnostics {
	names, diags := e.Root.Names(tfmodule.Local)
	return append(diag.Error(at, "Reference to unknown local value",
		"Neither the files given nor the Terraform root module define a local value named %q.%s",
		name, diag.Suggest(name, slices.AppendSeq(names, maps.Keys(e.Config.Locals)))), diags...)
}

// CheckDeclarations evaluates every variable and local, used or not.
func (e *Evaluator) CheckDeclarations() (diags hcl.Diagnostics) {
	for _, name := range slices.Sorted(maps.Keys(e.Config.Variables)) {
		r, _ := e.variable(name, hcl.Range{})
		diags = diag.Merge(diags, r.diags)
	}
	scope := e.Scope().WithCaptured(cty.DynamicVal, nil)
	for _, attr := range config.InOrder(e.Config.Locals) {
		diags = diag.Merge(diags, scope.local(attr, attr.NameRange).diags)
	}
	return diags
}

package sensitive

import (
	"iter"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/funcs"
)

// leaves yields the text of every known string and number in values, and
// whether it or something around it is marked.
func leaves(values ...cty.Value) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, v := range values {
			if !walk(v, false, yield) {
				return
			}
		}
	}
}

func walk(v cty.Value, marked bool, yield func(string, bool) bool) bool {
	marked = marked || v.IsMarked()
	switch v, _ = v.Unmark(); {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		return yield(v.AsString(), marked)
	case v.Type() == cty.Number:
		return yield(v.AsBigFloat().Text('f', -1), marked)
	case v.CanIterateElements():
		for _, element := range v.Elements() {
			if !walk(element, marked, yield) {
				return false
			}
		}
	}
	return true
}

func visit(expr hcl.Expression, f func(hclsyntax.Node)) {
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
			f(node)
			return nil
		})
	}
}

// isLiteralIn reports whether text is written out in expr, as is the branch of
// a conditional that takes its mark from the other branch.
func isLiteralIn(expr hcl.Expression, text string) (found bool) {
	visit(expr, func(node hclsyntax.Node) {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok {
			for written := range leaves(literal.Val) {
				found = found || written == text
			}
		}
	})
	return found
}

// AddArithmetic registers the sensitive numbers that operators make in expr.
func (t *Tracker) AddArithmetic(expr hcl.Expression, ctx *hcl.EvalContext) {
	visit(expr, func(node hclsyntax.Node) {
		if op, ok := node.(*hclsyntax.BinaryOpExpr); ok && t.any && op.Op.Type == cty.Number {
			value, _ := op.Value(ctx)
			t.Add(value)
		}
	})
}

// MarkElements changes the for expressions in expr so that the elements of a
// sensitive collection are sensitive too. HCL marks only the result, which
// would hide from [Tracker.Call] what is derived from an element.
func MarkElements(expr hcl.Expression) {
	visit(expr, func(node hclsyntax.Node) {
		if loop, ok := node.(*hclsyntax.ForExpr); ok {
			if _, done := loop.CollExpr.(markedElements); !done {
				loop.CollExpr = markedElements{&hclsyntax.ParenthesesExpr{Expression: loop.CollExpr, SrcRange: loop.CollExpr.Range()}}
			}
		}
	})
}

type markedElements struct{ *hclsyntax.ParenthesesExpr }

func (e markedElements) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	collection, diags := e.Expression.Value(ctx)
	bare, marks := collection.Unmark()
	if len(marks) == 0 || !bare.IsWhollyKnown() || bare.IsNull() || !bare.Type().Equals(cty.Set(cty.String)) {
		return markInside(collection), diags
	}
	// A set cannot hold marks, but this object has the same keys and values.
	elements := map[string]cty.Value{}
	for _, element := range bare.Elements() {
		if element.IsNull() {
			return collection, diags
		}
		elements[element.AsString()] = element.WithMarks(marks)
	}
	return cty.ObjectVal(elements).WithMarks(marks), diags
}

// markInside copies a value's mark to each of its parts.
func markInside(v cty.Value) cty.Value {
	if !v.IsMarked() {
		return v
	}
	return transform(v, func(part cty.Value) cty.Value { return part.Mark(funcs.Sensitive) })
}

func transform(v cty.Value, f func(cty.Value) cty.Value) cty.Value {
	v, _ = cty.Transform(v, func(_ cty.Path, part cty.Value) (cty.Value, error) { return f(part), nil })
	return v
}

// Functions returns the function table, watched by the tracker.
func (t *Tracker) Functions() map[string]function.Function {
	table := funcs.Table(funcs.Options{OnSensitive: t.Call})
	for _, name := range []string{"templatefile", "templatestring"} {
		table[name] = markingArguments(table[name])
		table["core::"+name] = table[name]
	}
	return table
}

// markingArguments does for the loops of a template what [MarkElements] does.
func markingArguments(fn function.Function) function.Function {
	return Intercept(fn, func(args []cty.Value) (cty.Value, error) {
		for i, arg := range args {
			if arg.ContainsMarked() {
				args[i] = transform(arg, markInside)
			}
		}
		return fn.Call(args)
	})
}

// Intercept returns a function that takes fn's arguments and hands them to call
// as they are, marked and unknown ones included.
func Intercept(fn function.Function, call func([]cty.Value) (cty.Value, error)) function.Function {
	open := func(p *function.Parameter) {
		p.AllowMarked, p.AllowUnknown, p.AllowDynamicType = true, true, true
	}
	spec := &function.Spec{
		Params:   fn.Params(),
		VarParam: fn.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
	}
	for i := range spec.Params {
		open(&spec.Params[i])
	}
	if spec.VarParam != nil {
		open(spec.VarParam)
	}
	return function.New(spec)
}

package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A part is the copy of a node, with what it depends on.
type part struct {
	hclsyntax.Expression
	original hclsyntax.Expression
	needs
}

// rewrite copies a tree, with bounds on its loops and arithmetic.
func (e *evaluation) rewrite(expr hclsyntax.Expression) hclsyntax.Expression {
	return e.part(expr).Expression
}

func (e *evaluation) part(expr hclsyntax.Expression) part {
	first := len(e.reads)
	p := part{Expression: e.copyOf(expr), original: expr}
	p.needs = e.needsOf(e.reads[first:])
	if e.Memo != nil && p.worthRemembering() {
		p.Expression = &remembered{part: p, evaluation: e, loop: e.inside}
	}
	return p
}

func (e *evaluation) copyOf(expr hclsyntax.Expression) hclsyntax.Expression {
	switch n := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		e.noteReference(n.Traversal)
	case *hclsyntax.AnonSymbolExpr:
		e.noteSplatItem()
	case *hclsyntax.ForExpr:
		return e.loop(*n)
	case *hclsyntax.BinaryOpExpr:
		return e.operation(*n)
	case *hclsyntax.UnaryOpExpr:
		return with(*n, func(c *hclsyntax.UnaryOpExpr) { e.each(&c.Val) })
	case *hclsyntax.ConditionalExpr:
		return e.conditional(n)
	case *hclsyntax.ParenthesesExpr:
		return with(*n, func(c *hclsyntax.ParenthesesExpr) { e.each(&c.Expression) })
	case *hclsyntax.RelativeTraversalExpr:
		return with(*n, func(c *hclsyntax.RelativeTraversalExpr) { e.each(&c.Source) })
	case *hclsyntax.IndexExpr:
		return with(*n, func(c *hclsyntax.IndexExpr) { e.each(&c.Collection, &c.Key) })
	case *hclsyntax.SplatExpr:
		return e.splat(*n)
	case *hclsyntax.FunctionCallExpr:
		return e.call(*n)
	case *hclsyntax.TupleConsExpr:
		return with(*n, func(c *hclsyntax.TupleConsExpr) { c.Exprs = e.all(c.Exprs) })
	case *hclsyntax.ObjectConsExpr:
		return with(*n, func(c *hclsyntax.ObjectConsExpr) { c.Items = e.items(c.Items) })
	case *hclsyntax.ObjectConsKeyExpr:
		if !n.ForceNonLiteral && hcl.ExprAsKeyword(n.Wrapped) != "" {
			return n // A name, not a reference.
		}
		return with(*n, func(c *hclsyntax.ObjectConsKeyExpr) { e.each(&c.Wrapped) })
	case *hclsyntax.TemplateExpr:
		return with(*n, func(c *hclsyntax.TemplateExpr) { c.Parts = e.all(c.Parts) })
	case *hclsyntax.TemplateWrapExpr:
		return with(*n, func(c *hclsyntax.TemplateWrapExpr) { e.each(&c.Wrapped) })
	case *hclsyntax.TemplateJoinExpr:
		return with(*n, func(c *hclsyntax.TemplateJoinExpr) { e.each(&c.Tuple) })
	}
	return expr
}

// with returns a changed copy of a node.
func with[Node any](node Node, change func(*Node)) *Node {
	change(&node)
	return &node
}

func (e *evaluation) each(children ...*hclsyntax.Expression) {
	for _, child := range children {
		*child = e.rewrite(*child)
	}
}

func (e *evaluation) all(children []hclsyntax.Expression) []hclsyntax.Expression {
	copies := make([]hclsyntax.Expression, len(children))
	for i, child := range children {
		copies[i] = e.rewrite(child)
	}
	return copies
}

func (e *evaluation) items(items []hclsyntax.ObjectConsItem) []hclsyntax.ObjectConsItem {
	copies := make([]hclsyntax.ObjectConsItem, len(items))
	for i, item := range items {
		copies[i] = hclsyntax.ObjectConsItem{KeyExpr: e.rewrite(item.KeyExpr), ValueExpr: e.rewrite(item.ValueExpr)}
	}
	return copies
}

func (e *evaluation) splat(splat hclsyntax.SplatExpr) hclsyntax.Expression {
	source := e.part(splat.Source)
	splat.Source = source.Expression
	e.within(scope{untyped: source.untyped}, func() { e.each(&splat.Each) })
	return &splat
}

func (e *evaluation) call(call hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	e.noteCall(call.Name)
	args := make([]part, len(call.Args))
	for i, arg := range call.Args {
		args[i] = e.part(arg)
	}
	call.Args = make([]hclsyntax.Expression, len(args))
	for i, arg := range args {
		call.Args[i] = arg.Expression
	}
	if plainName(call.Name) == "contains" && len(args) == 2 && len(args[1].original.Variables()) > 0 {
		call.Args[1] = typedNull(call.Args[1])
	}
	if e.Memo != nil && isSearch(&call) {
		return e.searching(&call, args)
	}
	return gathering(&call)
}

func (e *evaluation) operation(op hclsyntax.BinaryOpExpr) hclsyntax.Expression {
	left, right := e.part(op.LHS), e.part(op.RHS)
	op.LHS, op.RHS = left.Expression, right.Expression
	compares := op.Op == hclsyntax.OpEqual || op.Op == hclsyntax.OpNotEqual
	switch {
	case op.Op.Type == cty.Number:
		return announced(e.measured(&op))
	case compares && (left.untyped || right.untyped):
		return untypedComparison(&op, left.untyped, right.untyped)
	}
	return &op
}

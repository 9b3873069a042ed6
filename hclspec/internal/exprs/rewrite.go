package exprs

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// rewrite copies a tree, with our loops and operators in place of HCL's.
func (e *evaluation) rewrite(expr hclsyntax.Expression) hclsyntax.Expression {
	switch n := expr.(type) {
	case *hclsyntax.ForExpr:
		return e.loop(*n)
	case *hclsyntax.BinaryOpExpr:
		return e.operation(*n)
	case *hclsyntax.UnaryOpExpr:
		return with(*n, func(c *hclsyntax.UnaryOpExpr) { e.each(&c.Val) })
	case *hclsyntax.ConditionalExpr:
		return with(*n, func(c *hclsyntax.ConditionalExpr) { e.each(&c.Condition, &c.TrueResult, &c.FalseResult) })
	case *hclsyntax.ParenthesesExpr:
		return with(*n, func(c *hclsyntax.ParenthesesExpr) { e.each(&c.Expression) })
	case *hclsyntax.RelativeTraversalExpr:
		return with(*n, func(c *hclsyntax.RelativeTraversalExpr) { e.each(&c.Source) })
	case *hclsyntax.IndexExpr:
		return with(*n, func(c *hclsyntax.IndexExpr) { e.each(&c.Collection, &c.Key) })
	case *hclsyntax.SplatExpr:
		return with(*n, func(c *hclsyntax.SplatExpr) { e.each(&c.Source, &c.Each) })
	case *hclsyntax.FunctionCallExpr:
		return with(*n, func(c *hclsyntax.FunctionCallExpr) {
			c.Args = e.all(c.Args)
			typeSought(c)
		})
	case *hclsyntax.TupleConsExpr:
		return with(*n, func(c *hclsyntax.TupleConsExpr) { c.Exprs = e.all(c.Exprs) })
	case *hclsyntax.ObjectConsExpr:
		return with(*n, func(c *hclsyntax.ObjectConsExpr) { c.Items = e.items(c.Items) })
	case *hclsyntax.ObjectConsKeyExpr:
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

func (e *evaluation) operation(op hclsyntax.BinaryOpExpr) hclsyntax.Expression {
	e.each(&op.LHS, &op.RHS)
	switch {
	case op.Op.Type == cty.Number:
		return announced(e.measured(&op))
	case op.Op == hclsyntax.OpEqual || op.Op == hclsyntax.OpNotEqual:
		return comparison(&op)
	}
	return &op
}

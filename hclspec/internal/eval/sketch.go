package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
)

// Sketch evaluates an expression as far as it can: the unknown parts of its
// strings read as gap.
func (s *Scope) Sketch(expr hcl.Expression, gap string) cty.Value {
	return s.context(expr).sketch(expr, gap)
}

func (c *context) sketch(expr hcl.Expression, gap string) cty.Value {
	value, _ := c.value(expr)
	if value.IsWhollyKnown() {
		return value
	}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		elements := make([]cty.Value, len(expr.Exprs))
		for i, element := range expr.Exprs {
			elements[i] = c.sketch(element, gap)
		}
		return cty.TupleVal(elements)
	case *hclsyntax.TemplateExpr:
		filled := &hclsyntax.TemplateExpr{}
		for _, part := range expr.Parts {
			text := c.sketch(part, gap)
			if !text.IsWhollyKnown() {
				text = cty.StringVal(gap)
			}
			filled.Parts = append(filled.Parts, &hclsyntax.LiteralValueExpr{Val: text})
		}
		value, _ = filled.Value(c.EvalContext)
	}
	return value
}

// withoutFailures evaluates an object or tuple that is written out part by part. What fails is unknown.
func (c *context) withoutFailures(expr hcl.Expression) cty.Value {
	part := func(inner hclsyntax.Expression) hclsyntax.Expression {
		return &hclsyntax.LiteralValueExpr{Val: c.withoutFailures(inner), SrcRange: inner.Range()}
	}
	var value cty.Value
	var diags hcl.Diagnostics
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		rest := &hclsyntax.TupleConsExpr{}
		for _, element := range expr.Exprs {
			rest.Exprs = append(rest.Exprs, part(element))
		}
		value, diags = exprs.Evaluate(rest, nil)
	case *hclsyntax.ObjectConsExpr:
		rest := &hclsyntax.ObjectConsExpr{}
		for _, item := range expr.Items {
			rest.Items = append(rest.Items, hclsyntax.ObjectConsItem{KeyExpr: part(item.KeyExpr), ValueExpr: part(item.ValueExpr)})
		}
		value, diags = exprs.Evaluate(rest, nil)
	default:
		value, diags = c.value(expr)
	}
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// jsonExpression is what tells an expression in a JSON file from a static one.
type jsonExpression interface {
	hcl.Expression
	ExprList() []hcl.Expression
	ExprMap() []hcl.KeyValuePair
}

// Native returns the syntax tree of an expression in a JSON file, whose strings
// are templates. It returns any other expression as it is.
func Native(expr hcl.Expression) hcl.Expression {
	if _, native := expr.(hclsyntax.Expression); !native {
		if _, ok := expr.(jsonExpression); ok {
			return fromJSON(expr)
		}
	}
	return expr
}

func fromJSON(expr hcl.Expression) hclsyntax.Expression {
	at := expr.Range()
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: at}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, fromJSON(element))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: fromJSON(pair.Key), ValueExpr: fromJSON(pair.Value)})
		}
		return object
	}
	value, _ := expr.Value(nil)
	literal := &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
	if value.Type() != cty.String {
		return literal
	}
	afterQuote := hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1, Byte: at.Start.Byte + 1}
	template, diags := hclsyntax.ParseTemplate([]byte(value.AsString()), at.Filename, afterQuote)
	if diags.HasErrors() {
		return &custom{literal, func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return cty.DynamicVal, diags }}
	}
	return template
}

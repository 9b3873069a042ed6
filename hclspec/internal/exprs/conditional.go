package exprs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
)

// A choice is a conditional whose branches instances share, though its condition
// may differ for each. HCL finds the branches' common type each time, which for
// a fleet takes longer than making them.
type choice struct {
	*evaluation
	original *hclsyntax.ConditionalExpr
	syntax   hclsyntax.ConditionalExpr
	branches needs
}

func (e *evaluation) conditional(original *hclsyntax.ConditionalExpr) hclsyntax.Expression {
	c := &choice{evaluation: e, original: original, syntax: *original}
	e.each(&c.syntax.Condition)
	first := len(e.reads)
	e.each(&c.syntax.TrueResult, &c.syntax.FalseResult)
	c.branches = e.needsOf(e.reads[first:])
	if e.WarnOfUntypedBranches {
		return &custom{&c.syntax, c.warningValue}
	}
	if e.Memo == nil || c.branches.unshared || !c.branches.readsFixed {
		return &c.syntax
	}
	return &custom{&c.syntax, c.value}
}

// warningValue warns if the type of the branch not taken, which decides that of the result, is unknown.
func (c *choice) warningValue(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	syntax := c.syntax
	var untyped hclsyntax.Expression
	for _, branch := range []*hclsyntax.Expression{&syntax.TrueResult, &syntax.FalseResult} {
		value, diags := (*branch).Value(ctx)
		if !value.IsKnown() && value.Type() == cty.DynamicPseudoType && !diags.HasErrors() {
			untyped = *branch
		}
		*branch = settled(*branch, value, diags)
	}
	value, diags := syntax.Value(ctx)
	if untyped != nil && value.IsKnown() && !value.IsNull() && value.Type() != cty.String {
		diags = append(diags, diag.Warning(untyped.Range(), "Type of a branch is not known",
			"This is not taken, and tfprov lacks its value. Terraform converts the other branch to a type that suits both, "+
				"so the result may have been another. Supply the value, or give its variable a type.")...)
	}
	return value, diags
}

func (c *choice) value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	variant, ok := c.branches.variant(ctx)
	if !ok {
		return c.syntax.Value(ctx)
	}
	effects := c.effects()
	syntax := c.syntax
	var whenTrue, whenFalse cty.Value
	syntax.TrueResult, whenTrue = evaluated(syntax.TrueResult, ctx)
	syntax.FalseResult, whenFalse = evaluated(syntax.FalseResult, ctx)
	if whenFalse.RawEquals(cty.EmptyTupleVal) {
		syntax.TrueResult = gatheredAs(cty.List(cty.DynamicPseudoType), syntax.TrueResult)
	} else if whenTrue.RawEquals(cty.EmptyTupleVal) {
		syntax.FalseResult = gatheredAs(cty.List(cty.DynamicPseudoType), syntax.FalseResult)
	}
	if !c.repeatable(effects) {
		return syntax.Value(ctx)
	}

	// HCL leaves the condition alone if the branches have no common type.
	outcomes, typesAgree := c.Memo.choices[c.original][variant]
	if !typesAgree {
		value, diags := syntax.Value(ctx)
		if len(diags) == 0 {
			c.Memo.choices.put(c.original, variant, map[bool]cty.Value{})
		}
		return value, diags
	}

	var condition cty.Value
	syntax.Condition, condition = evaluated(syntax.Condition, ctx)
	if !condition.RawEquals(cty.True) && !condition.RawEquals(cty.False) {
		return syntax.Value(ctx)
	}
	if value, ok := outcomes[condition.True()]; ok {
		return value, nil
	}
	value, diags := syntax.Value(ctx)
	if len(diags) == 0 {
		outcomes[condition.True()] = value
	}
	return value, diags
}

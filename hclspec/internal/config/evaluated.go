package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
)

// DecodeEvaluated makes a target of the one step that Terraform gives a plugin:
// an object of [schema.StepType], and a map of connection arguments or null.
//
// There is no file, so a range's Filename is the names that lead to the argument,
// joined by dots.
func DecodeEvaluated(kind plan.Kind, step, connection cty.Value) (*Target, hcl.Diagnostics) {
	body := bodyOf("", step)
	diags := refuseInApply(kind, body)
	for _, name := range schema.ConnectionBlocks(kind) {
		delete(body.Attributes, name)
		body.Blocks = append(body.Blocks, blocksOf(name, step.GetAttr(name))...)
	}
	body.Blocks = append(body.Blocks, blocksOf("connection", connection)...)
	p, more := decodeContent(kind, hcl.Range{}, body)
	return &Target{Root: "target", Name: string(kind), Provisioners: []*Provisioner{p}}, slices.Concat(diags, more)
}

// refuseInApply takes out of body the arguments that a plugin cannot honour.
func refuseInApply(kind plan.Kind, body *hclsyntax.Body) (diags hcl.Diagnostics) {
	for _, argument := range kinds.Arguments(kind) {
		attr := body.Attributes[argument.Name]
		if attr == nil || argument.NotInApply == "" {
			continue
		}
		delete(body.Attributes, argument.Name)
		diags = append(diags, diag.Error(attr.SrcRange, "Not supported inside an apply",
			`%s cannot be used here: %s. Move the steps that need it to a .prov.hcl file, for "tfprov run".`, argument.Name, argument.NotInApply)...)
	}
	return diags
}

// blocksOf returns no block for null, and one of unknown arguments for an unknown value.
func blocksOf(name string, arguments cty.Value) hclsyntax.Blocks {
	if arguments.IsNull() {
		return nil
	}
	if !arguments.IsKnown() {
		unknown := map[string]cty.Value{}
		for argument, ty := range schema.Connection {
			unknown[argument] = cty.UnknownVal(ty)
		}
		arguments = cty.ObjectVal(unknown)
	}
	return hclsyntax.Blocks{{Type: name, TypeRange: hcl.Range{Filename: name}, Body: bodyOf(name+".", arguments)}}
}

// bodyOf leaves out what is null, which is all that is unset.
func bodyOf(prefix string, arguments cty.Value) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for name, value := range arguments.AsValueMap() {
		if value.IsNull() {
			continue
		}
		at := hcl.Range{Filename: prefix + name}
		body.Attributes[name] = &hclsyntax.Attribute{
			Name: name, Expr: &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}, SrcRange: at, NameRange: at,
		}
	}
	return body
}

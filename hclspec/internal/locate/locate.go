// Package locate finds a step that Terraform has evaluated in the .tf files.
// Terraform tells a plugin no place, and shows none for what validation finds.
package locate

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/internal/tfmodule"
	"tfprov/hclspec/plan"
)

// maxPlaces bounds the list of blocks that cannot be told apart.
const maxPlaces = 5

// Candidates are the written blocks that can have given a step.
type Candidates struct {
	kind   plan.Kind
	blocks []candidate
}

type candidate struct {
	resource string
	block    *config.Provisioner
}

// Find takes a step of [schema.StepType].
func Find(resources []*tfmodule.Provisioned, kind plan.Kind, step cty.Value) Candidates {
	found := Candidates{kind: kind}
	for _, r := range resources {
		decoded, _ := config.DecodeResource(r.DeclRange, nil, r.Provisioners)
		for _, block := range decoded.Provisioners {
			if block.Kind == kind && mayGive(block, step) {
				found.blocks = append(found.blocks, candidate{r.Address, block})
			}
		}
	}
	return found
}

// Describe returns indented lines that say where an argument is written. It takes
// the place that [config.DecodeEvaluated] gave it, or nil for the step itself.
func (c Candidates) Describe(place *hcl.Range) string {
	if len(c.blocks) == 0 {
		return fmt.Sprintf("  in a %q provisioner", c.kind)
	}
	var lines []string
	for _, found := range c.blocks[:min(len(c.blocks), maxPlaces)] {
		at := rangeOf(found.block, place)
		lines = append(lines, fmt.Sprintf("on %s line %d, in a %q provisioner of %s", at.Filename, at.Start.Line, c.kind, found.resource))
	}
	if len(c.blocks) > maxPlaces {
		lines = append(lines, fmt.Sprintf("in %d more like them", len(c.blocks)-maxPlaces))
	}
	return "  " + strings.Join(lines, ",\n  or ")
}

func rangeOf(block *config.Provisioner, place *hcl.Range) hcl.Range {
	if place == nil {
		return block.DeclRange
	}
	name, inner, _ := strings.Cut(place.Filename, ".")
	switch nested := nestedBlocks(block)[name]; {
	case block.Args[name] != nil:
		return block.Args[name].Range
	case nested == nil:
		return block.DeclRange
	case nested.Args[inner] != nil:
		return nested.Args[inner].Range
	default:
		return nested.DeclRange
	}
}

func nestedBlocks(block *config.Provisioner) map[string]*config.Connection {
	return map[string]*config.Connection{schema.ConnectionOptions: block.ConnectionOptions, schema.Reconnect: block.Reconnect}
}

func mayGive(block *config.Provisioner, step cty.Value) bool {
	for name, nested := range nestedBlocks(block) {
		if !step.Type().HasAttribute(name) {
			continue
		}
		given := step.GetAttr(name)
		// A dynamic block leaves its step faulty here.
		if nested == nil && (given.IsNull() || block.Faulty) {
			continue
		}
		if nested == nil || given.IsNull() || !argumentsMayGive(nested.Args, given) {
			return false
		}
	}
	return argumentsMayGive(block.Args, step)
}

func argumentsMayGive(written hcl.Attributes, object cty.Value) bool {
	for name, ty := range object.Type().AttributeTypes() {
		given, attr := object.GetAttr(name), written[name]
		switch {
		case ty.IsObjectType():
		case attr == nil && !given.IsNull():
			return false
		case attr != nil && !expressionMayGive(attr.Expr, given):
			return false
		}
	}
	return true
}

// expressionMayGive compares as much as is written out, since names and functions have no values here.
func expressionMayGive(expr hcl.Expression, given cty.Value) bool {
	written, _ := exprs.Evaluate(expr, &hcl.EvalContext{})
	converted, err := convert.Convert(written, given.Type())
	return err != nil || !converted.Equals(given).RawEquals(cty.False)
}

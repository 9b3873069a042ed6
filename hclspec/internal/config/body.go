package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/diag"
)

// readBody is body.Content, with better words for the habits of Terraform 0.11,
// which let blocks and maps stand in for each other.
func readBody(body hcl.Body, s *hcl.BodySchema) (*hcl.BodyContent, hcl.Diagnostics) {
	content, diags := body.Content(s)
	native, ok := body.(*hclsyntax.Body)
	if !ok || len(diags) == 0 {
		return content, diags
	}
	better := map[hcl.Range]*hcl.Diagnostic{}
	for name, attr := range native.Attributes {
		if i := slices.IndexFunc(s.Blocks, func(b hcl.BlockHeaderSchema) bool { return b.Type == name }); i >= 0 {
			header := name
			for _, label := range s.Blocks[i].LabelNames {
				header += ` "` + label + `"`
			}
			better[attr.NameRange] = diag.Error(attr.NameRange, "Block written as an argument",
				"Since Terraform 0.12, %s is a block and takes no equals sign:\n\n  %s {\n    ...\n  }", name, header)[0]
		}
	}
	for _, block := range native.Blocks {
		if slices.Contains(s.Attributes, hcl.AttributeSchema{Name: block.Type}) {
			better[block.TypeRange] = diag.Error(block.TypeRange, "Argument written as a block",
				"Since Terraform 0.12, %s is an argument and needs an equals sign:\n\n  %[1]s = {\n    ...\n  }", block.Type)[0]
		}
	}
	for i, d := range diags {
		if d.Subject != nil && better[*d.Subject] != nil {
			diags[i] = better[*d.Subject]
		}
	}
	return content, diags
}

// onlyBlock returns the one block of a type, or nil.
func onlyBlock(blocks hcl.Blocks, blockType string) (*hcl.Block, hcl.Diagnostics) {
	found := blocks.OfType(blockType)
	if len(found) == 0 {
		return nil, nil
	}
	var diags hcl.Diagnostics
	for _, extra := range found[1:] {
		diags = append(diags, diag.Error(extra.DefRange, "Duplicate "+blockType+" block",
			"There is already a %s block at %s. Join the two.", blockType, found[0].DefRange)...)
	}
	return found[0], diags
}

func requireArguments(block *hcl.Block, attrs hcl.Attributes, names ...string) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, name := range names {
		if attrs[name] == nil {
			diags = append(diags, diag.Error(block.DefRange, "Missing required argument",
				"A %s block needs the argument %q.", block.Type, name)...)
		}
	}
	return diags
}

func checkName(block *hcl.Block) hcl.Diagnostics {
	last := len(block.Labels) - 1
	if hclsyntax.ValidIdentifier(block.Labels[last]) {
		return nil
	}
	return diag.Error(block.LabelRanges[last], "Invalid "+block.Type+" name",
		"A name starts with a letter or an underscore, and holds only letters, digits, underscores and dashes.")
}

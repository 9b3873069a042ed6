package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/schema"
)

// readBody is body.Content, with better words for what does not belong.
func readBody(body hcl.Body, s *hcl.BodySchema) (*hcl.BodyContent, hcl.Diagnostics) {
	content, diags := body.Content(s)
	native, ok := body.(*hclsyntax.Body)
	if !ok || len(diags) == 0 {
		return content, diags
	}
	reword := map[hcl.Range]func(*hcl.Diagnostic){}
	for name, attr := range native.Attributes {
		reword[attr.NameRange] = func(d *hcl.Diagnostic) { strayArgument(d, name, s) }
	}
	for _, block := range native.Blocks {
		reword[block.TypeRange] = func(d *hcl.Diagnostic) { strayBlock(d, block.Type, s) }
	}
	for _, d := range diags {
		if d.Subject != nil && reword[*d.Subject] != nil {
			reword[*d.Subject](d)
		}
	}
	return content, diags
}

// escapeBlock holds arguments whose names Terraform might take for its own.
var escapeBlock = hcl.BlockHeaderSchema{Type: "_"}

// unescape adds the arguments of an escape block to those around it.
func unescape(content *hcl.BodyContent, names []string) hcl.Diagnostics {
	block, diags := onlyBlock(content.Blocks, escapeBlock.Type)
	if block == nil {
		return nil
	}
	escaped, more := readBody(block.Body, schema.Body(names))
	for name, attr := range escaped.Attributes {
		if first := content.Attributes[name]; first != nil {
			diags = append(diags, duplicate("argument", name, attr.NameRange, first.NameRange)...)
		}
		content.Attributes[name] = attr
	}
	return append(diags, more...)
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

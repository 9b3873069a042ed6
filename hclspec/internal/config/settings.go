package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/schema"
)

// addSettings decodes the tfprov block. Its values name the run records, so they
// are constants: a variable that differs by mistake would provision a fleet again.
func (c *Config) addSettings(block *hcl.Block) hcl.Diagnostics {
	if c.settings != nil {
		return diag.Error(block.DefRange, "Duplicate tfprov block",
			"There is already a tfprov block at %s, which serves all the files that are given together. Remove one.", c.settings.DefRange)
	}
	c.settings = block
	content, diags := readBody(block.Body, schema.Body(schema.Settings))
	attr := content.Attributes["project"]
	if attr == nil {
		return diags
	}
	value, invalid := attr.Expr.Value(nil)
	if invalid.HasErrors() || value.IsNull() || value.Type() != cty.String || value.AsString() == "" {
		return append(diags, diag.Error(attr.Expr.Range(), "Invalid value for project",
			`It must be a name in quotes, such as "shop", with no variable or function. For one that varies, set TFPROV_PROJECT.`)...)
	}
	c.Project = value.AsString()
	return diags
}

package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/plan"
)

// addSettings decodes the tfprov block, whose values are constants.
func (c *Config) addSettings(block *hcl.Block) hcl.Diagnostics {
	if c.settings != nil {
		return diag.Error(block.DefRange, "Duplicate tfprov block",
			"There is already a tfprov block at %s, which serves all the files that are given together. Remove one.", c.settings.DefRange)
	}
	c.settings = block
	content, diags := readBody(block.Body, schema.Body(schema.Settings))
	return slices.Concat(diags, c.setProject(content.Attributes["project"]), c.setSchedule(content.Attributes["concurrent"]))
}

// setProject takes no variable: one that differs by mistake would provision a fleet again.
func (c *Config) setProject(attr *hcl.Attribute) hcl.Diagnostics {
	if attr == nil {
		return nil
	}
	value, invalid := attr.Expr.Value(nil)
	if invalid.HasErrors() || value.IsNull() || value.Type() != cty.String || value.AsString() == "" {
		return diag.Error(attr.Expr.Range(), "Invalid value for project",
			`It must be a name in quotes, such as "shop", with no variable or function. For one that varies, set TFPROV_PROJECT.`)
	}
	c.Project = value.AsString()
	return nil
}

func (c *Config) setSchedule(attr *hcl.Attribute) hcl.Diagnostics {
	if attr == nil {
		return nil
	}
	value, _ := attr.Expr.Value(nil)
	switch {
	case value.RawEquals(cty.True):
		c.Schedule = plan.ScheduleConcurrent
	case value.RawEquals(cty.False):
		c.Schedule = plan.ScheduleInOrder
	default:
		return diag.Error(attr.Expr.Range(), "Invalid value for concurrent",
			"It must be true or false, with no quotes, variable or function. To choose for one run, give -concurrent or -concurrent=false.")
	}
	return nil
}

package tfmodule

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/schema"
)

var settingsSchema = schema.Body(nil, hcl.BlockHeaderSchema{Type: "required_providers"})

// addProviders reads a terraform block. Terraform has reported its mistakes.
func (f *files) addProviders(settings *hcl.Block) {
	content, _, _ := settings.Body.PartialContent(settingsSchema)
	for _, block := range content.Blocks {
		required, _ := block.Body.JustAttributes()
		for name, requirement := range required {
			// Each is taken alone, since configuration_aliases holds references.
			items, _ := hcl.ExprMap(requirement.Expr)
			for _, item := range items {
				if constantText(item.Key) == "source" {
					f.providers[name] = constantText(item.Value)
				}
			}
		}
	}
}

// constantText returns "" unless the expression is a string that refers to nothing.
func constantText(expr hcl.Expression) string {
	value, diags := expr.Value(&hcl.EvalContext{})
	if diags.HasErrors() || value.Type() != cty.String || value.IsNull() {
		return ""
	}
	return value.AsString()
}

// ProviderFunction returns the provider's source and the function's name for a call
// such as provider::time::rfc3339_parse. OpenTofu allows an alias between the two.
func (m *Module) ProviderFunction(call string) (source, name string) {
	parts := strings.Split(call, "::")
	implied := "hashicorp/" + parts[1]
	if parts[1] == "terraform" {
		implied = "terraform.io/builtin/terraform"
	}
	return cmp.Or(m.files().providers[parts[1]], implied), parts[len(parts)-1]
}

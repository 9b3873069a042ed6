package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/schema"
)

// Variable is a variable block.
type Variable struct {
	Name      string
	DeclRange hcl.Range
	// Type is cty.NilType if the block gives none.
	Type cty.Type
	// Default is cty.NilVal if the block gives none.
	Default             cty.Value
	Sensitive, Nullable bool
	Validations         []Validation

	defaults *typeexpr.Defaults
}

// Validation is a validation block.
type Validation struct{ Condition, Message hcl.Expression }

var (
	variableSchema   = schema.Body(schema.Variable, hcl.BlockHeaderSchema{Type: "validation"})
	validationSchema = schema.Body(schema.Validation)
)

// Convert fills in the defaults of optional attributes and converts a value to
// the variable's type.
func (v *Variable) Convert(value cty.Value) (cty.Value, error) {
	if v.Type == cty.NilType {
		return value, nil
	}
	return funcs.Convert(value, v.Type, v.defaults)
}

func (c *Config) addVariable(block *hcl.Block) hcl.Diagnostics {
	name := block.Labels[0]
	if first, ok := c.Variables[name]; ok {
		return duplicate("variable", name, block.DefRange, first.DeclRange)
	}
	content, diags := readBody(block.Body, variableSchema)
	v, more := DecodeVariable(name, block.DefRange, content.Attributes, content.Blocks)
	c.Variables[name] = v
	return slices.Concat(diags, checkName(block), more)
}

// DecodeVariable decodes the arguments and the validation blocks of a variable.
func DecodeVariable(name string, at hcl.Range, args hcl.Attributes, rules []*hcl.Block) (v *Variable, diags hcl.Diagnostics) {
	v = &Variable{Name: name, DeclRange: at}
	flag := func(name string, fallback bool) bool {
		value, more := constantBool(args[name], fallback)
		diags = append(diags, more...)
		return value
	}
	sensitive, ephemeral := flag("sensitive", false), flag("ephemeral", false)
	v.Sensitive, v.Nullable = sensitive || ephemeral, flag("nullable", true)
	if attr := args["type"]; attr != nil {
		diags = append(diags, v.decodeType(attr.Expr)...)
	}
	if attr := args["default"]; attr != nil {
		diags = append(diags, v.decodeDefault(attr.Expr)...)
	}
	for _, rule := range rules {
		diags = append(diags, v.addValidation(rule)...)
	}
	return v, diags
}

func constantBool(attr *hcl.Attribute, fallback bool) (bool, hcl.Diagnostics) {
	if attr == nil {
		return fallback, nil
	}
	value, diags := exprs.Evaluate(attr.Expr, nil)
	if value, err := convert.Convert(value, cty.Bool); err == nil && !diags.HasErrors() && !value.IsNull() {
		return value.True(), nil
	}
	return fallback, diag.Error(attr.Expr.Range(), "Invalid value for "+attr.Name, "It must be true or false, written out.")
}

func (v *Variable) decodeType(expr hcl.Expression) hcl.Diagnostics {
	_, native := expr.(hclsyntax.Expression)
	if name, ok := constantString(expr); ok && native {
		today := map[string]string{"list": "list(string)", "map": "map(string)"}[name]
		if today == "" {
			today = name
		}
		return diag.Error(expr.Range(), "Quoted type", "Since Terraform 0.12, a type takes no quotes:\n\n  type = %s", today)
	}
	ty, defaults, diags := funcs.TypeConstraint(expr)
	if !diags.HasErrors() {
		v.Type, v.defaults = ty, defaults
	}
	return diags
}

func (v *Variable) decodeDefault(expr hcl.Expression) hcl.Diagnostics {
	v.Default = cty.DynamicVal
	value, diags := exprs.Evaluate(expr, nil)
	if diags.HasErrors() {
		return diags
	}
	v.Default = value
	converted, err := v.Convert(value)
	switch {
	case err != nil:
		return diag.Error(expr.Range(), "Invalid default value", "The default of var.%s does not suit its type: %s.", v.Name, err)
	case converted.IsNull() && !v.Nullable:
		return diag.Error(expr.Range(), "Invalid default value", "The default of var.%s cannot be null, since nullable is false.", v.Name)
	}
	v.Default = converted
	return nil
}

func (v *Variable) addValidation(block *hcl.Block) hcl.Diagnostics {
	content, diags := readBody(block.Body, validationSchema)
	diags = append(diags, requireArguments(block, content.Attributes, schema.Validation...)...)
	if !diags.HasErrors() {
		v.Validations = append(v.Validations, Validation{
			Condition: content.Attributes["condition"].Expr,
			Message:   content.Attributes["error_message"].Expr,
		})
	}
	return diags
}

// constantString returns the value of an expression that is a string and
// refers to nothing.
func constantString(expr hcl.Expression) (string, bool) {
	value, diags := exprs.Evaluate(expr, nil)
	if diags.HasErrors() || !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}

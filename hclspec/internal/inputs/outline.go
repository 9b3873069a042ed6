package inputs

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/textfile"
)

// An outline is what must be known of a root module to call its program.
type outline struct {
	encrypts  bool
	variables map[string]declaredVariable
}

type declaredVariable struct {
	typ cty.Type // cty.NilType if it has none
	// constant is Terraform's mark of a variable that may be needed early.
	constant bool
}

// outlineOf passes over mistakes in the files, which the program reports.
func outlineOf(dir string, reader tool) outline {
	names, _ := ConfigFiles(dir)
	var plain, overrides []string
	for _, name := range names {
		switch {
		case isTofuFile(name) && reader == terraform:
		case strings.Contains("_"+name, "_override."):
			overrides = append(overrides, name)
		default:
			plain = append(plain, name)
		}
	}
	o := outline{variables: map[string]declaredVariable{}}
	for _, name := range slices.Concat(plain, overrides) {
		if file, diags := new(textfile.Parser).ParseFile(filepath.Join(dir, name)); !diags.HasErrors() {
			o.add(file.Body)
		}
	}
	return o
}

func (o *outline) add(file hcl.Body) {
	for _, settings := range blocksOf(file, "terraform") {
		o.encrypts = o.encrypts || len(blocksOf(settings.Body, "encryption")) > 0
	}
	for _, block := range blocksOf(file, "variable", "name") {
		content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "type"}, {Name: "const"}}})
		variable := o.variables[block.Labels[0]]
		if arg := content.Attributes["type"]; arg != nil {
			variable.typ, _, _ = typeexpr.TypeConstraintWithDefaults(arg.Expr)
		}
		if arg := content.Attributes["const"]; arg != nil {
			value, _ := exprs.Evaluate(arg.Expr, nil)
			variable.constant = value.RawEquals(cty.True)
		}
		o.variables[block.Labels[0]] = variable
	}
}

func blocksOf(body hcl.Body, typeName string, labels ...string) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: typeName, LabelNames: labels}}})
	return content.Blocks
}

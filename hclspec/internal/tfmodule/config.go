package tfmodule

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/schema"
)

// An id names a declaration within its module.
type id struct {
	kind Kind
	name string
}

// String returns the form in which references and messages give the name.
func (i id) String() string {
	switch i.kind {
	case resource:
		return i.name
	case Variable:
		return "var." + i.name
	}
	return string(i.kind) + "." + i.name
}

// A config is the files of one folder.
type config struct {
	dir      string // relative to the root module, unless absolute
	declared map[id]*declaration
	// diags are of files that could not be read. They matter when a name is
	// missing, and always if such a file might have overridden it.
	diags          hcl.Diagnostics
	brokenOverride bool
}

// A declaration is the little of a block that is needed, overrides applied.
type declaration struct {
	at     hcl.Range
	args   hcl.Attributes
	blocks map[string][]*hcl.Block
	bodies []hcl.Body // all that was written, to find dependencies in
	diags  hcl.Diagnostics
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "locals"},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "data", LabelNames: []string{"type", "name"}},
}}

var blockSchemas = map[string]*hcl.BodySchema{
	"variable": schema.Body([]string{"type", "default", "sensitive", "ephemeral", "nullable"}, hcl.BlockHeaderSchema{Type: "validation"}),
	"output":   schema.Body([]string{"value", "type", "sensitive", "ephemeral", "depends_on"}),
	"data":     schema.Body([]string{"count", "for_each", "depends_on"}),
	"resource": schema.Body([]string{"count", "for_each", "depends_on"},
		hcl.BlockHeaderSchema{Type: "connection"}, hcl.BlockHeaderSchema{Type: "provisioner", LabelNames: []string{"type"}}),
}

func (r *Root) load(dir string) *config {
	c := &config{dir: dir, declared: map[id]*declaration{}}
	place := r.opts.Terraform.Path(dir)
	names, err := inputs.ConfigFiles(place)
	if err != nil {
		c.diags = diag.Error(hcl.Range{}, "Cannot read module", "%s.", err)
	}
	names = chooseFiles(names, r.opts.Terraform.ReadsTofuFiles())
	for _, override := range []bool{false, true} {
		for _, name := range names {
			if isOverride(name) != override {
				continue
			}
			file, diags := r.opts.Parser.ParseFile(filepath.Join(place, name))
			if !diags.HasErrors() {
				diags = c.addFile(file, override)
			}
			c.diags = append(c.diags, diags...)
			c.brokenOverride = c.brokenOverride || override && diags.HasErrors()
		}
	}
	return c
}

// chooseFiles follows OpenTofu, where x.tofu hides x.tf, or Terraform, which ignores it.
func chooseFiles(names []string, tofu bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		stem := strings.TrimSuffix(name, ".json")
		if !strings.HasSuffix(stem, ".tf") {
			return !tofu
		}
		_, hidden := slices.BinarySearch(names, strings.TrimSuffix(stem, ".tf")+".tofu"+name[len(stem):])
		return tofu && hidden
	})
}

func isOverride(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	name = strings.TrimSuffix(name, filepath.Ext(name))
	return name == "override" || strings.HasSuffix(name, "_override")
}

func (c *config) addFile(file *hcl.File, override bool) hcl.Diagnostics {
	content, _, diags := file.Body.PartialContent(fileSchema)
	for _, block := range content.Blocks {
		name := strings.Join(block.Labels, ".")
		switch block.Type {
		case "locals":
			args, more := block.Body.JustAttributes()
			diags = append(diags, more...)
			for name, arg := range args {
				c.add(id{Local, name}, &declaration{at: arg.NameRange, args: hcl.Attributes{"value": arg}}, override)
			}
		case "data":
			c.add(id{resource, "data." + name}, declare(block), override)
		default:
			c.add(id{Kind(block.Type), name}, declare(block), override)
		}
	}
	return diags
}

func declare(block *hcl.Block) *declaration {
	d := &declaration{at: block.DefRange, args: hcl.Attributes{}, blocks: map[string][]*hcl.Block{}}
	if block.Type == "module" {
		args, _ := block.Body.JustAttributes() // it objects to nested blocks, which are not needed
		maps.Copy(d.args, args)
		return d
	}
	content, _, diags := block.Body.PartialContent(blockSchemas[block.Type])
	maps.Copy(d.args, content.Attributes)
	d.diags = diags
	for _, nested := range content.Blocks {
		d.blocks[nested.Type] = append(d.blocks[nested.Type], nested)
	}
	if block.Type == "resource" || block.Type == "data" {
		d.bodies = []hcl.Body{block.Body}
	}
	return d
}

// add applies Terraform's rule for overrides: arguments replace arguments, and
// nested blocks replace all those of their type.
func (c *config) add(name id, d *declaration, override bool) {
	base := c.declared[name]
	switch {
	case base == nil:
		c.declared[name] = d
	case override:
		maps.Copy(base.args, d.args)
		maps.Copy(base.blocks, d.blocks)
		base.bodies, base.diags = append(base.bodies, d.bodies...), append(base.diags, d.diags...)
	default:
		base.diags = append(base.diags, diag.Error(d.at, "Duplicate declaration", "%s is also declared at %s. Remove one of the two.", name, base.at)...)
	}
}

func (c *config) names(kind Kind) []string {
	var names []string
	for name := range c.declared {
		if name.kind == kind {
			names = append(names, name.name)
		}
	}
	slices.Sort(names)
	return names
}

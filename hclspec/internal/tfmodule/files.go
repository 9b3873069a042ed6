package tfmodule

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// files is what one folder declares.
type files struct {
	dir      string
	declared map[id]*Declaration
	// providers holds the sources in required_providers, by local name.
	providers map[string]string
	// diags are of files that could not be read. They matter when a name is
	// missing, and always if such a file might have overridden it.
	diags          hcl.Diagnostics
	brokenOverride bool
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "terraform"},
	{Type: "locals"},
	{Type: "removed"},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "data", LabelNames: []string{"type", "name"}},
}}

func (r *reader) read(dir string) *files {
	f := &files{dir: dir, declared: map[id]*Declaration{}, providers: map[string]string{}}
	place := r.terraform.Path(dir)
	names, err := inputs.ConfigFiles(place)
	if err != nil {
		f.diags = diag.Error(hcl.Range{}, "Cannot read module", "%s.", err)
	}
	names = chooseFiles(names, r.terraform.ReadsTofuFiles())
	for _, override := range []bool{false, true} {
		for _, name := range names {
			if isOverride(name) != override {
				continue
			}
			file, diags := r.parser.ParseFile(filepath.Join(place, name))
			if !diags.HasErrors() {
				diags = f.addFile(file, override)
			}
			f.diags = append(f.diags, diags...)
			f.brokenOverride = f.brokenOverride || override && diags.HasErrors()
		}
	}
	return f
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

func (f *files) addFile(file *hcl.File, override bool) hcl.Diagnostics {
	content, _, diags := file.Body.PartialContent(fileSchema)
	for _, block := range content.Blocks {
		name := strings.Join(block.Labels, ".")
		switch block.Type {
		case "locals":
			args, more := block.Body.JustAttributes()
			diags = append(diags, more...)
			for name, arg := range args {
				f.add(&Declaration{id: id{Local, name}, Range: arg.NameRange, Args: hcl.Attributes{"value": arg}}, override)
			}
		case "terraform":
			f.addProviders(block)
		case "removed":
			d := declare(id{kind: removed}, block)
			d.name = removedAddress(d)
			f.add(d, override)
		case "data":
			f.add(declare(id{Resource, "data." + name}, block), override)
		default:
			f.add(declare(id{Kind(block.Type), name}, block), override)
		}
	}
	return diags
}

func (f *files) add(d *Declaration, override bool) {
	base := f.declared[d.id]
	switch {
	case base == nil:
		f.declared[d.id] = d
	case override:
		base.override(d)
	default:
		base.diags = append(base.diags, diag.Error(d.Range, "Duplicate declaration", "%s is also declared at %s. Remove one of the two.", d, base.Range)...)
	}
}

package tfmodule

import (
	"iter"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/exprs"
)

// fileArguments name the local file that a type of resource writes.
var fileArguments = map[string]string{
	"local_file": "filename", "local_sensitive_file": "filename", "archive_file": "output_path", "data.archive_file": "output_path",
}

// FileArgument returns the argument that names the file which a resource writes, or "".
func FileArgument(resource string) string {
	return fileArguments[resource[:max(0, strings.LastIndex(resource, "."))]]
}

// MayMake returns the address of a resource that seems to write a file, or "".
// It goes by the file's own name, where that is written out.
func (m *Module) MayMake(path string) string {
	for address, name := range m.madeFiles() {
		if name == filepath.Base(path) {
			return address
		}
	}
	return ""
}

// MakesUnnamedFiles reports whether a resource writes a file whose name is not written out.
func (m *Module) MakesUnnamedFiles() bool {
	for _, name := range m.madeFiles() {
		if name == "" {
			return true
		}
	}
	return false
}

// madeFiles yields the resources that write a file, with the file's own name or "".
func (m *Module) madeFiles() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, inner := range m.folders() {
			for _, name := range inner.Names(Resource) {
				arg := inner.Declared(Resource, name).Args[FileArgument(name)]
				if arg != nil && !yield(inner.path.Prefix()+name, baseName(arg.Expr)) {
					return
				}
			}
		}
	}
}

func baseName(path hcl.Expression) string {
	if whole := constantText(path); whole != "" {
		return filepath.Base(whole)
	}
	template, ok := exprs.Native(path).(*hclsyntax.TemplateExpr)
	if !ok || len(template.Parts) == 0 {
		return ""
	}
	if end := constantText(template.Parts[len(template.Parts)-1]); strings.Contains(end, "/") {
		return filepath.Base(end)
	}
	return ""
}

package tfmodule

import (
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
// It goes by as much of the file's own name as is written out.
func (m *Module) MayMake(path string) string {
	for _, inner := range m.folders() {
		for _, name := range inner.Names(Resource) {
			arg := inner.Declared(Resource, name).Args[FileArgument(name)]
			if arg != nil && mayName(arg.Expr, filepath.Base(path)) {
				return inner.path.Prefix() + name
			}
		}
	}
	return ""
}

func mayName(expr hcl.Expression, base string) bool {
	if whole := constantText(expr); whole != "" {
		return filepath.Base(whole) == base
	}
	template, ok := exprs.Native(expr).(*hclsyntax.TemplateExpr)
	if !ok || len(template.Parts) == 0 {
		return false
	}
	end := constantText(template.Parts[len(template.Parts)-1])
	if strings.Contains(end, "/") {
		return filepath.Base(end) == base
	}
	return end != "" && strings.HasSuffix(base, end)
}

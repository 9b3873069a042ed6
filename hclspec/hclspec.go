// Package hclspec turns .prov.hcl files, and the values that they use, into a
// [plan.Plan].
//
// Make a [Loader] with [NewLoader] and call [Loader.Plan]. Problems come back
// as diagnostics, all at once; a result is usable only if none is an error.
package hclspec

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
)

// Loader reads one configuration. It is not safe for concurrent use.
type Loader struct {
	opts    Options
	secrets *secret.Set
}

// NewLoader returns a loader that has read nothing yet.
func NewLoader(opts Options) *Loader { return &Loader{opts: opts, secrets: &secret.Set{}} }

// Files returns the files read so far, by the names that diagnostics use.
// Their text may hold secrets, so mask what is quoted from it.
func (l *Loader) Files() map[string]*hcl.File { return nil }

// Secrets returns the sensitive values met so far. It is the same set from
// [NewLoader] on, and the one in every plan.
func (l *Loader) Secrets() *secret.Set { return l.secrets }

// Plan evaluates the selected instances.
func (l *Loader) Plan(ctx context.Context) (*plan.Plan, hcl.Diagnostics) { return nil, nil }

// Validate checks the files without Terraform, values or hosts.
func (l *Loader) Validate() hcl.Diagnostics { return nil }

// Rerun plans the provisioners that the addressed resources, or all those in
// the addressed modules, have in their .tf files. It also says where each root
// variable that was used came from, sorted by name.
func (l *Loader) Rerun(ctx context.Context, addresses []string) (*plan.Plan, []VariableSource, hcl.Diagnostics) {
	return nil, nil, nil
}

// ListRerunnable returns what [Loader.Rerun] can run, in dependency order.
func (l *Loader) ListRerunnable(ctx context.Context) ([]Rerunnable, hcl.Diagnostics) {
	return nil, nil
}

// Evaluate returns the value of an expression as HCL text, with sensitive
// parts masked. It may be called many times, and needs no .prov.hcl file.
func (l *Loader) Evaluate(ctx context.Context, expression string) (string, hcl.Diagnostics) {
	return "", nil
}

// FindFiles expands paths as [Options.Paths] describes. A folder without
// .prov.hcl files adds nothing.
func FindFiles(paths []string) ([]string, hcl.Diagnostics) { return nil, nil }

// Format returns src in the canonical layout, keeping its encoding and line
// endings. It refuses a file with syntax errors, and then returns the decoded
// file that the diagnostics refer to.
func Format(filename string, src []byte) ([]byte, *hcl.File, hcl.Diagnostics) { return src, nil, nil }

// BlockArguments returns the names of the arguments of every block, sorted, by
// the block's header, such as `connection` or `provisioner "file"`.
func BlockArguments() map[string][]string { return nil }

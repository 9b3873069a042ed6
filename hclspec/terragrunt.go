package hclspec

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
)

// EnterDownloadFolder prepares for [Loader.Rerun] in a Terragrunt unit. It gives
// the whole process the working directory and the environment of the unit's
// apply, so that paths and local commands mean what they did there. The paths
// in [Options] keep their meaning.
//
// It returns the unit's absolute path. Elsewhere it does nothing, and returns "".
func (l *Loader) EnterDownloadFolder(ctx context.Context) (unit string, diags hcl.Diagnostics) {
	l.sources.Context = ctx
	unit, err := l.sources.EnterDownloadFolder()
	if err != nil {
		return "", l.present(diag.Error(hcl.Range{}, "Cannot find Terragrunt's download folder", "%s", err))
	}
	if unit == "" {
		return "", nil
	}
	l.opts.Cwd = ""
	l.opts.Vars = slices.Clone(l.opts.Vars)
	for i, v := range l.opts.Vars {
		if v.File && !filepath.IsAbs(v.Text) {
			l.opts.Vars[i].Text = filepath.Join(unit, v.Text)
		}
	}
	return unit, nil
}

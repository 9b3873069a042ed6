package planner

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/plan"
)

// localFile is a script or an upload's source.
type localFile struct {
	path     string
	at       hcl.Range
	isScript bool
}

func (e *evaluation) localFiles() (files []localFile) {
	if exec := e.step.RemoteExec; exec != nil {
		arg, ok := e.arguments["script"]
		if !ok || arg.Value.IsNull() {
			arg = e.arguments["scripts"]
		}
		for _, path := range exec.Scripts {
			files = append(files, localFile{path, arg.Range, true})
		}
	}
	direction, given := e.arguments["direction"]
	if f := e.step.File; f != nil && f.Source != "" && !f.Download && (!given || direction.Value.IsKnown()) {
		files = append(files, localFile{f.Source, e.arguments["source"].Range, false})
	}
	return files
}

// checkLocalFiles refuses missing files, up to the first step that may make some.
func (p *Planner) checkLocalFiles(targets []*plan.Target) {
	for _, t := range targets {
		for _, in := range t.Instances {
			for i, s := range p.instances[in].stages[p.opts.Destroy].slots {
				for _, file := range s.files {
					diags := file.check()
					// The step may never need the file, or may do without it.
					if len(diags) > 0 && (s.block.ContinueOnFailure || in.Steps[i].Pending != nil && s.block.Args["enabled"] != nil) {
						diags[0].Severity = hcl.DiagWarning
					}
					p.diags.Add(in.Address, diags)
				}
				if mayWriteLocally(s, in.Steps[i]) {
					return
				}
			}
		}
	}
}

func mayWriteLocally(s *slot, step *plan.Step) bool {
	switch {
	case step.Disabled:
		return false
	case step.File != nil:
		return step.File.Download
	}
	return s.kind == plan.KindLocalExec || s.block.Args["direction"] != nil || s.block.Args["local_command"] != nil
}

func (f localFile) check() hcl.Diagnostics {
	switch info, err := os.Stat(f.path); {
	case f.path == "":
	case errors.Is(err, fs.ErrNotExist):
		hint := "Relative paths start at the working directory; ${path.module} is the folder of this file."
		if strings.ContainsAny(f.path, "*?") {
			hint = "Patterns are not expanded; fileset() does that."
		}
		return diag.Error(f.at, "File not found", "%q does not exist, and no earlier step could make it. %s", f.path, hint)
	case err != nil:
		return diag.Error(f.at, "Cannot read file", "%s.", err)
	case f.isScript && info.IsDir():
		return diag.Error(f.at, "Cannot read file", "%q is a directory, not a script.", f.path)
	}
	return nil
}

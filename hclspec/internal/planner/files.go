package planner

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/plan"
)

// localFile is a script or an upload's source.
type localFile struct {
	path     string
	at       hcl.Range
	isScript bool
	// purging is the upload whose source this is, if that has purge.
	purging *plan.File
}

func (e *evaluation) localFiles() (files []localFile) {
	if exec := e.step.RemoteExec; exec != nil {
		arg, ok := e.arguments["script"]
		if !ok || arg.Value.IsNull() {
			arg = e.arguments["scripts"]
		}
		for _, script := range exec.Scripts {
			files = append(files, localFile{path: script, at: arg.Range, isScript: true})
		}
	}
	direction, given := e.arguments["direction"]
	if f := e.step.File; f != nil && f.Source != "" && !f.Download && (!given || direction.Value.IsKnown()) {
		source := localFile{path: f.Source, at: e.arguments["source"].Range}
		if f.Purge {
			source.purging = f
		}
		files = append(files, source)
	}
	return files
}

// checkLocalFiles refuses missing files, up to the first step that may make some.
func (p *Planner) checkLocalFiles(targets []*plan.Target) {
	for _, t := range targets {
		for _, in := range t.Instances {
			for i, s := range p.instances[in].stages[p.opts.Destroy].slots {
				for _, file := range slices.DeleteFunc(slices.Clone(s.files), p.awaitsApply) {
					// The step may never need the file, or may do without it.
					optional := s.block.ContinueOnFailure || in.Steps[i].Pending != nil && s.block.Args["enabled"] != nil
					p.diags.Add(in.Address, warningsIf(optional, file.check(p.eval.Source)))
				}
				if mayWriteLocally(s, in.Steps[i]) {
					return
				}
			}
		}
	}
}

// validateLocalFiles is checkLocalFiles for steps of which it is not known whether they
// run. An upload's source may be built before they do, and Terraform may make any file.
func (p *Planner) validateLocalFiles(all []*evaluation) {
	for _, e := range all {
		for _, file := range e.localFiles() {
			diags := file.check(p.eval.Source)
			if len(diags) > 0 && p.eval.Source.Maker(file.path) == "" {
				mayNotRun := e.mayBeDisabled() || e.slot.block.Include.MayBeDisabled() || e.slot.instance.isHypothetical
				optional := !file.isScript || e.slot.block.ContinueOnFailure || mayNotRun || p.eval.Root.MakesUnnamedFiles()
				p.diags.Add(e.slot.instance.plan.Address, warningsIf(optional, diags))
			}
		}
		if mayWriteLocally(e.slot, e.step) {
			return
		}
	}
}

func (e *evaluation) ignoresLocalFiles() bool {
	return len(e.localFiles()) == 0 && !mayWriteLocally(e.slot, e.step)
}

func warningsIf(optional bool, diags hcl.Diagnostics) hcl.Diagnostics {
	if optional && len(diags) > 0 {
		diags[0].Severity = hcl.DiagWarning
	}
	return diags
}

// awaitsApply reports whether what a file holds now says nothing of what the step will send.
func (p *Planner) awaitsApply(file localFile) bool {
	return p.isWritten != nil && file.path != "" && p.isWritten(file.path)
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

func (f localFile) check(source eval.Source) hcl.Diagnostics {
	switch info, err := os.Stat(f.path); {
	case f.path == "":
	case errors.Is(err, fs.ErrNotExist):
		hint := "Relative paths start at the working directory; ${path.module} is the folder of this file."
		if strings.ContainsAny(f.path, "*?") {
			hint = "Patterns are not expanded; fileset() does that."
		}
		if maker := source.Maker(f.path); maker != "" {
			hint = eval.MadeBy(maker)
		}
		return diag.Error(f.at, "File not found", "%q does not exist, and no earlier step could make it. %s", f.path, hint)
	case err != nil:
		return diag.Error(f.at, "Cannot read file", "%s.", err)
	case f.isScript && info.IsDir():
		return diag.Error(f.at, "Cannot read file", "%q is a directory, not a script.", f.path)
	case f.purging != nil && info.IsDir() && sendsNoFile(f.purging, "."):
		return diag.Error(f.at, "Empty source", "%q has no file to send, or exclude leaves none, so purge would empty the destination. If that is meant, use remote-exec.", f.path)
	}
	return nil
}

// sendsNoFile looks at a slash-separated folder within an upload's source.
func sendsNoFile(upload *plan.File, folder string) bool {
	entries, err := os.ReadDir(filepath.Join(upload.Source, folder))
	isSent := func(e os.DirEntry) bool {
		name := path.Join(folder, e.Name())
		isExcluded := slices.ContainsFunc(upload.Exclude, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
		return !isExcluded && (!e.IsDir() || !sendsNoFile(upload, name))
	}
	return err == nil && !slices.ContainsFunc(entries, isSent)
}

// checkExclude refuses a pattern that starts above the source, and so would spare nothing from purge.
func (e *evaluation) checkExclude(f *plan.File) hcl.Diagnostics {
	name := filepath.Base(f.Source)
	if _, err := os.Stat(filepath.Join(f.Source, name)); err == nil || !f.Purge {
		return nil
	}
	for _, pattern := range f.Exclude {
		if rest, above := strings.CutPrefix(pattern, name+"/"); above {
			return diag.Error(e.arguments["exclude"].Range, "Invalid value for exclude", "Patterns start inside the source, so %q would not keep purge from %q. "+
				"Write that, or %q for a folder %q within it.", pattern, rest, "{"+name+"}/"+rest, name)
		}
	}
	return nil
}

// checkSource refuses arguments that do not suit an upload's source, if that exists
// already. The run checks again, and also what exclude leaves of a folder.
func (e *evaluation) checkSource() hcl.Diagnostics {
	f := e.step.File
	if f == nil || f.Download || f.Source == "" || !f.Purge && f.ValidateCommand == "" {
		return nil
	}
	info, err := os.Stat(f.Source)
	isDir := err == nil && info.IsDir() || strings.HasSuffix(f.Source, "/")
	switch {
	case f.ValidateCommand != "" && isDir:
		return diag.Error(e.arguments["validate_command"].Range, "Conflicting arguments",
			"validate_command checks a single file, and %q is a folder. Check the folder in a later step, with on_change.", f.Source)
	case f.Purge && err == nil && !isDir:
		return diag.Error(e.arguments["purge"].Range, "Conflicting arguments",
			"purge needs a folder as the source, and %q is a single file. Remove purge, or send the folder that holds the file.", f.Source)
	}
	return e.checkExclude(f)
}

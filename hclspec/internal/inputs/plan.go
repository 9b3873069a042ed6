package inputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/textfile"
)

// Fate is what a plan does with an object.
type Fate int

// The fates. An update in place, a move and an import keep the object.
const (
	Kept Fate = iota
	Created
	Replaced
	Removed
	// Released is the fate of an object that leaves state without being destroyed:
	// the plan forgets it, or has found it gone. Terraform runs no provisioner for it.
	Released
)

// Plan is a saved Terraform plan.
type Plan struct {
	// Before holds the present objects and outputs. An object that the plan moves has
	// its new address, since that is the one by which the files name it.
	// After is as the apply will leave things, with unknown values for what it has yet to tell.
	Before, After *State
	// Variables are the root module's, as the plan was given them, not yet converted.
	// An ephemeral one has its default here, whatever it was given.
	Variables map[string]cty.Value
	// RemovesAll is set for a plan under -destroy that leaves no resource and no output.
	RemovesAll bool

	// written holds the absolute paths of the local files that the apply writes or removes.
	written []string
}

// Writes reports whether the apply writes or removes a file, or one within a folder,
// through a local_file or a local_sensitive_file. What is there now says nothing of it then.
func (p *Plan) Writes(path string) bool {
	if len(p.written) == 0 {
		return false
	}
	path = realPath(path)
	return slices.ContainsFunc(p.written, func(file string) bool {
		within, err := filepath.Rel(path, file)
		return err == nil && filepath.IsLocal(within)
	})
}

// realPath returns an absolute path with the links followed in as much of it as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // Without a working directory, nothing is read either.
	if followed, err := filepath.EvalSymlinks(path); err == nil {
		return followed
	}
	if folder := filepath.Dir(path); folder != path && filepath.IsAbs(path) {
		return filepath.Join(realPath(folder), filepath.Base(path))
	}
	return path
}

// Has reports whether one side of a plan has an object with one of the fates.
func (s *State) Has(fates ...Fate) bool {
	return slices.ContainsFunc(fates, func(fate Fate) bool { return s.fates[fate] })
}

type planReading struct {
	plan *Plan
	err  error
}

// Plan reads the plan that PlanPath names, once. It refuses one that is stale,
// errored or of another folder.
func (s *Sources) Plan() (*Plan, error) {
	if s.planned == nil {
		plan, err := s.readPlan()
		if err != nil {
			err = fmt.Errorf("cannot use the plan from %s: %w", s.planName(), err)
		}
		s.planned = &planReading{plan, err}
	}
	return s.planned.plan, s.planned.err
}

func (s *Sources) planName() string {
	if s.PlanPath == "-" {
		return "standard input"
	}
	return s.PlanPath
}

func (s *Sources) readPlan() (*Plan, error) {
	s.PlanPath = s.savedFile(s.PlanPath)
	raw, err := s.planBytes()
	if err != nil {
		return nil, err
	}
	// The archive comes first, since the program fails obscurely on another folder's.
	versionChecked := false
	if isArchive(raw) {
		versionChecked, err = s.checkArchive(raw)
		if err != nil {
			return nil, err
		}
	}
	doc, err := s.planDocument(raw)
	if err != nil {
		return nil, err
	}
	if err := doc.checkFinished(); err != nil {
		return nil, err
	}
	if !isArchive(raw) {
		if err := doc.checkDeclarations(s.Terraform); err != nil {
			return nil, err
		}
	}
	present, err := s.presentState()
	if err != nil {
		return nil, err
	}
	if present != nil && !versionChecked {
		if err := doc.checkCurrent(present); err != nil {
			return nil, err
		}
	}
	return s.sides(doc, present)
}

func (s *Sources) planBytes() ([]byte, error) {
	if s.PlanPath == "-" {
		return textfile.ReadAll(s.Stdin, s.planName(), textfile.MaxData)
	}
	return textfile.ReadFile(s.PlanPath, textfile.MaxData)
}

// planDocument has the program show a plan that is not JSON of a known form already.
func (s *Sources) planDocument(raw []byte) (*planDocument, error) {
	if !isArchive(raw) {
		doc, err := parsePlan(raw)
		if !errors.Is(err, errOpaquePlan) {
			return doc, err
		}
	}
	if !s.hasProgram() {
		return nil, errors.New(`only Terraform or OpenTofu can read it, and neither is at hand; name one with -terraform, or give what "terraform show -json FILE" prints`)
	}
	printed, err := s.showPlan(raw)
	if err != nil {
		return nil, err
	}
	return parsePlan(printed)
}

// showPlan gives the program a private copy if the plan came through a pipe.
func (s *Sources) showPlan(raw []byte) ([]byte, error) {
	path, err := filepath.Abs(s.PlanPath)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); s.PlanPath == "-" || err != nil || !info.Mode().IsRegular() {
		dir, err := os.MkdirTemp("", "tfprov-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		path = filepath.Join(dir, "tfplan")
		if err := os.WriteFile(path, raw, 0o600); err != nil {
			return nil, err
		}
	}
	return s.Run(s.Context, "show", "-json", "-no-color", path)
}

// hasProgram is also true of a named program that is missing, whose call says so.
func (s *Sources) hasProgram() bool {
	_, err := s.findProgram()
	return err == nil || s.Program != ""
}

func (s *Sources) canAskForState() bool { return s.Callable() && s.hasProgram() }

// presentState returns nil, and warns, if there is no way to the state.
func (s *Sources) presentState() (*State, error) {
	if s.StatePath == "" && !s.canAskForState() {
		s.warnings = append(s.warnings, diag.Warning(hcl.Range{}, "The plan may be stale",
			"There is no state here to hold the plan from %s against, so tfprov cannot tell if it is out of date. "+
				"Run tfprov in the Terraform folder, with Terraform or OpenTofu on PATH, or add -state=FILE.", s.planName())...)
		return nil, nil
	}
	present, err := s.State()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the state, which shows whether it is stale, cannot be read: %w", err)
	case present.OutputsOnly:
		return nil, errors.New(`-state holds only outputs, which cannot show whether it is stale; give what "terraform state pull" prints`)
	}
	return present, nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/cmd/tfprov/internal/install"
)

var pluginActions = []string{"install", "status", "uninstall"}

func (a *app) plugin(context.Context) error {
	action := strings.Join(a.args, " ")
	if !slices.Contains(pluginActions, action) {
		return problem("Unknown plugin action", fmt.Sprintf("%sName one of %s.", didYouMean(action, pluginActions), strings.Join(pluginActions, ", ")))
	}
	if err := a.settings.pluginConflict(action); err != nil {
		return err
	}
	program, err := install.Running()
	if err != nil {
		return problem("Cannot find tfprov's own file", err.Error()+".")
	}
	if action == "status" {
		return a.pluginStatus(program)
	}
	folder, err := a.settings.pluginFolder()
	if err != nil {
		return problem("Cannot find the user's plugin folder", err.Error()+". Name a folder with -dir.")
	}
	if action == "install" {
		return a.installPlugins(program, folder)
	}
	return a.uninstallPlugins(program, folder)
}

func (s *settings) pluginConflict(action string) error {
	var detail string
	switch {
	case s.global && s.pluginDir != "":
		detail = "Give either -global or -dir."
	case action == "status" && (s.global || s.pluginDir != ""):
		detail = "status looks wherever Terraform would, so it takes neither -global nor -dir."
	case action != "install" && s.asCopies:
		detail = "-copy goes with install."
	case action != "status" && s.detailedExitCode:
		detail = "-detailed-exitcode goes with status."
	default:
		return nil
	}
	return problem("Conflicting flags", detail)
}

func (s *settings) pluginFolder() (install.Folder, error) {
	switch {
	case s.global:
		return install.Global()
	case s.pluginDir != "":
		return install.Folder{Path: s.pluginDir}, nil
	default:
		return install.Local(), nil
	}
}

func (a *app) installPlugins(program install.Program, folder install.Folder) error {
	if hidden := install.WouldHide(folder); hidden != "" && a.settings.global {
		return problem("The user's plugin folder would hide OpenTofu's settings", fmt.Sprintf(
			"Once %s exists, OpenTofu no longer reads its settings and credentials from %s. "+
				"Leave out -global. For OpenTofu alone, use -dir=$XDG_DATA_HOME/opentofu/plugins, with XDG_DATA_HOME set.", folder.Path, hidden))
	}
	changes, err := program.Install(folder, a.settings.asCopies)
	a.view().PluginChanges(changes, program)
	if foreign, inTheWay := errors.AsType[*install.ForeignError](err); inTheWay {
		var paths []string
		for _, file := range foreign.Files {
			paths = append(paths, "\n  "+file.Path)
		}
		return problem("Cannot install the plugins", "These are not tfprov's, so nothing was changed:\n"+strings.Join(paths, "")+
			"\n\nIf they are no longer needed, remove them and try again.")
	}
	if err != nil {
		return problem("Cannot install the plugins", fmt.Sprintf("Cannot write to %s: %s. Make it writable, or choose another folder with -global or -dir.", folder.Path, cause(err)))
	}
	return a.checkInstalled(program, folder)
}

// checkInstalled says which programs will load what was just installed.
func (a *app) checkInstalled(program install.Program, folder install.Folder) error {
	surveys, err := surveyHere(program)
	if err != nil {
		return err
	}
	var served []string
	var warnings hcl.Diagnostics
	for _, survey := range surveys {
		if survey.ServesAll() {
			served = append(served, survey.Name)
			continue
		}
		warnings = append(warnings, &hcl.Diagnostic{
			Severity: hcl.DiagWarning, Summary: survey.Name + " will not load this tfprov here", Detail: whyNotLoaded(survey, folder),
		})
	}
	if len(served) > 0 {
		a.view().Line(strings.Join(served, " and ") + " will use tfprov for remote-exec, file, reboot and wait.")
	}
	return a.show(warnings, nil)
}

func whyNotLoaded(survey install.Survey, folder install.Folder) string {
	switch {
	case survey.Includes(folder):
		return `Other plugins of the same names come first. "tfprov plugin status" shows them.`
	case survey.Forced:
		return fmt.Sprintf(`After "init -plugin-dir", it looks only in %s. Install them there with -dir.`, strings.Join(survey.Dirs, " and "))
	default:
		return fmt.Sprintf(`It looks in %s only after "init -plugin-dir" has named it, or if its own program lies there.`, folder.Path)
	}
}

func (a *app) uninstallPlugins(program install.Program, folder install.Folder) error {
	changes, err := program.Uninstall(folder)
	a.view().PluginChanges(changes, program)
	if err != nil {
		return problem("Cannot uninstall the plugins", fmt.Sprintf("Cannot change %s: %s. Make it writable, and try again.", folder.Path, cause(err)))
	}
	if len(changes) == 0 {
		a.view().Line(fmt.Sprintf(`There are no plugins in %s. "tfprov plugin status" shows any others.`, folder.Path))
	}
	return nil
}

func (a *app) pluginStatus(program install.Program) error {
	surveys, err := surveyHere(program)
	if err != nil {
		return err
	}
	a.view().PluginStatus(surveys)
	lacking := slices.ContainsFunc(surveys, func(s install.Survey) bool { return !s.ServesAll() })
	if a.settings.detailedExitCode && lacking {
		return errWorkPlanned
	}
	return nil
}

func surveyHere(program install.Program) ([]install.Survey, error) {
	surveys, err := program.SurveyHere()
	if err != nil {
		return nil, problem("Cannot tell where Terraform looks for plugins", err.Error()+`. Run "terraform init" again.`)
	}
	return surveys, nil
}

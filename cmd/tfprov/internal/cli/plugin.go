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
				"Leave out -global, or set XDG_DATA_HOME and use -dir=$XDG_DATA_HOME/opentofu/plugins.", folder.Path, hidden))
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

// checkInstalled says whether Terraform will load what was just installed.
func (a *app) checkInstalled(program install.Program, folder install.Folder) error {
	search, err := searchHere()
	if err != nil {
		return err
	}
	var detail string
	switch searched := search.Includes(folder); {
	case servesAll(program.Status(search)):
		a.view().Line("Terraform and OpenTofu will use tfprov for remote-exec, file, reboot and wait.")
		return nil
	case searched:
		detail = `Other plugins of the same names come first. "tfprov plugin status" shows them.`
	case search.Forced:
		detail = fmt.Sprintf(`After "init -plugin-dir", Terraform looks only in %s. Install them there with -dir.`, strings.Join(search.Dirs, " and "))
	default:
		detail = fmt.Sprintf(`Terraform looks in %s only after "init -plugin-dir" has named it, or if its own program lies there.`, folder.Path)
	}
	return a.show(hcl.Diagnostics{{Severity: hcl.DiagWarning, Summary: "Terraform will not load these plugins here", Detail: detail}}, nil)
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
	search, err := searchHere()
	if err != nil {
		return err
	}
	statuses := program.Status(search)
	a.view().PluginStatus(statuses, search)
	if a.settings.detailedExitCode && !servesAll(statuses) {
		return errWorkPlanned
	}
	return nil
}

func searchHere() (install.Search, error) {
	search, err := install.SearchHere()
	if err != nil {
		return search, problem("Cannot tell where Terraform looks for plugins", err.Error()+`. Run "terraform init" again.`)
	}
	return search, nil
}

func servesAll(statuses []install.Status) bool {
	return !slices.ContainsFunc(statuses, func(s install.Status) bool { return s.Loaded.State != install.Current })
}

package view

import (
	"fmt"
	"reflect"
	"strings"

	"tfprov/cmd/tfprov/internal/install"
	"tfprov/hclspec/plan"
)

// PluginChanges prints what installing or uninstalling did.
func (v *View) PluginChanges(changes []install.Change, program install.Program) {
	for _, change := range changes {
		switch {
		case change.Action == install.Linked:
			v.Line("Linked " + change.Path + " to " + program.Path)
		case change.Action == install.Copied:
			v.Line("Copied " + program.Path + " to " + change.Path)
		case change.Action == install.Removed:
			v.Line("Removed " + change.Path)
		case change.State == install.Foreign:
			v.Line("Left " + change.Path + ", which is not tfprov's")
		case change.State != install.Current:
			v.Line("Left " + change.Path + ", a relative link. To upgrade it, replace " + change.Target + " with this tfprov.")
		default:
			v.Line("Already installed: " + change.Path)
		}
	}
}

// PluginStatus prints what the programs would load, once if they agree.
func (v *View) PluginStatus(surveys []install.Survey) {
	first, last := surveys[0], surveys[len(surveys)-1]
	if reflect.DeepEqual(first.Plugins, last.Plugins) {
		v.pluginSurvey(first)
		return
	}
	v.Line(first.Name + ":")
	v.pluginSurvey(first)
	v.Line("")
	v.Line(last.Name + ":")
	v.pluginSurvey(last)
}

func (v *View) pluginSurvey(survey install.Survey) {
	var notes []string
	if survey.Forced {
		notes = append(notes, `After "init -plugin-dir", `+survey.Name+" looks only in "+strings.Join(survey.Dirs, " and ")+".")
	}
	needsInstall := false
	for _, status := range survey.Plugins {
		v.Line(fmt.Sprintf("%-12s %s", status.Kind, loadedPlugin(status)))
		for _, link := range status.Broken {
			notes = append(notes, survey.Name+" ignores "+link.Path+", a link to "+link.Target+", which is gone.")
		}
		needsInstall = needsInstall || status.Loaded.State != install.Current && status.Loaded.State != install.Foreign
	}
	if needsInstall {
		notes = append(notes, `To use this tfprov, run "tfprov plugin install".`)
	}
	if len(notes) > 0 {
		v.Line("")
	}
	for _, note := range notes {
		v.Line(note)
	}
}

func loadedPlugin(status install.Status) string {
	place := status.Loaded.Path
	if status.Loaded.Target != "" {
		place += " -> " + status.Loaded.Target
	}
	switch status.Loaded.State {
	case install.Current:
		return "this tfprov: " + place
	case install.OtherBuild:
		return "another build of tfprov: " + place
	case install.Unrunnable:
		return "a tfprov that is not executable: " + place
	case install.Foreign:
		return "not tfprov's: " + place
	}
	if status.Kind == plan.KindRemoteExec || status.Kind == plan.KindFile {
		return "Terraform's built-in"
	}
	return "not installed"
}

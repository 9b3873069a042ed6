package view

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// mostDifferences is how many of one step's paths a person is shown.
const mostDifferences = 200

func (i plannedInstance) headline() string { return i.Resource.Address + " " + i.fate() }

func (i plannedInstance) fate() string {
	text := "will be provisioned"
	switch i.Action {
	case actionNone:
		return because("will be skipped", i.Reason)
	case actionResume:
		text = "will be resumed"
	}
	if i.Batch > 0 {
		text += fmt.Sprintf(" in batch %d", i.Batch)
	}
	return because(text, i.Reason)
}

func (s plannedStep) headline() string {
	text := fmt.Sprintf("%3d. %s", s.Number, s.Kind)
	if s.Name != "" {
		text += " (" + s.Name + ")"
	}
	switch {
	case s.Skipped != "" && len(s.Differences) > 0:
		return text + ", skipped: " + s.Skipped + ", although the host differs. A run without -changed and -resume puts that right."
	case s.Skipped != "":
		text += ", skipped: " + s.Skipped
	case s.Host != "":
		text += " on " + s.Host
	}
	if s.Condition != "" {
		text += ", " + s.Condition
	}
	if s.AfterFailure {
		text += ", also after a failure"
	}
	return text
}

func (r planReport) summary() string {
	noun, differing := "step", ""
	if r.Destroy {
		noun = "destroy step"
	}
	if r.Differences > 0 {
		differing = " Files and folders that differ: " + fmt.Sprint(r.Differences) + "."
	}
	if r.Steps == 0 {
		return fmt.Sprintf("Nothing to run. Instances: %d unchanged.%s", r.Unchanged, differing)
	}
	return fmt.Sprintf("Plan: %d to provision, %d unchanged; %s to run.%s", r.Provision, r.Unchanged, plural(r.Steps, noun), differing)
}

// groups gathers the instances whose plans differ in nothing but their hosts and batches.
func (r planReport) groups() (groups [][]plannedInstance) {
	index := map[[sha256.Size]byte]int{}
	for _, instance := range r.instances {
		if !r.groupsAlike {
			groups = append(groups, []plannedInstance{instance})
			continue
		}
		key := instance.likeness()
		at, found := index[key]
		if !found {
			at = len(groups)
			index[key], groups = at, append(groups, nil)
		}
		groups[at] = append(groups[at], instance)
	}
	return groups
}

func (i plannedInstance) likeness() [sha256.Size]byte {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q", i.Action, i.Reason)
	for _, step := range i.Steps {
		step.Host = ""
		fmt.Fprintf(sum, "%#v", step)
	}
	return [sha256.Size]byte(sum.Sum(nil))
}

func (h *human) plan(report planReport) {
	for _, group := range report.groups() {
		for _, instance := range group {
			h.screen.print(h.line(bold, instance.headline()))
		}
		first := group[0]
		if first.Action != actionNone || first.differences() > 0 {
			for i, step := range first.Steps {
				step.Host = sharedHost(group, i)
				h.plannedStep(step)
			}
		}
		h.screen.print("\n")
	}
	h.screen.print(h.line(bold+green, report.summary()))
}

// sharedHost says where step i of a group's instances runs.
func sharedHost(group []plannedInstance, i int) string {
	for _, instance := range group {
		if instance.Steps[i].Host != group[0].Steps[i].Host {
			return "the host of each"
		}
	}
	return group[0].Steps[i].Host
}

const underStep = "       "

func (h *human) plannedStep(step plannedStep) {
	style := green
	if step.Skipped != "" {
		style = ""
	}
	h.screen.print(h.line(style, step.headline()))
	width := 0
	for _, argument := range step.Arguments {
		width = max(width, len(argument.Name))
	}
	for _, argument := range step.Arguments {
		for line := range strings.SplitSeq(fmt.Sprintf("%-*s = %s", width, argument.Name, withHeredocs(argument.Value, h.secrets)), "\n") {
			h.screen.print(defuse(underStep+line), "\n")
		}
	}
	for _, d := range step.Differences[:min(len(step.Differences), mostDifferences)] {
		h.difference(d)
	}
	if more := len(step.Differences) - mostDifferences; more > 0 {
		h.screen.print(h.line(bold, fmt.Sprintf("%s... and %d more, which -json lists", underStep, more)))
	}
}

var diffStyles = map[byte]string{'+': green, '-': red}

func (h *human) difference(d plannedDifference) {
	title := underStep + d.Action + " " + d.Path
	if d.Note != "" {
		title += " (" + d.Note + ")"
	}
	h.screen.print(h.line(bold, title))
	for line := range strings.Lines(d.Diff) {
		h.screen.print(h.line(diffStyles[line[0]], underStep+"  "+strings.TrimSuffix(line, "\n")))
	}
}

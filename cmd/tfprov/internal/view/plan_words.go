package view

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"tfprov/hclspec/secret"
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
	noun, when, rest := "step", "", ""
	if r.Destroy {
		noun = "destroy step"
	}
	if r.AfterApply {
		when = " after the apply"
	}
	if r.Differences > 0 {
		rest = " Files and folders that differ: " + fmt.Sprint(r.Differences) + "."
	}
	if len(r.Leaving) > 0 {
		rest += " Before it, " + plural(len(r.Leaving), "instance") + " to take down."
	}
	if r.Steps == 0 {
		return fmt.Sprintf("Nothing to run%s. Instances: %d unchanged.%s", when, r.Unchanged, rest)
	}
	return fmt.Sprintf("Plan: %d to provision, %d unchanged; %s to run%s.%s", r.Provision, r.Unchanged, plural(r.Steps, noun), when, rest)
}

const leavingFate = "will be removed or replaced, and has destroy steps"

func (r planReport) drainIntroduction() string {
	return "The apply does not run those steps. Run them before it" + r.drain.sameNeeds() + ":"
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
	write := planWriter{h.secrets, func(style, line string) {
		if style != "" {
			line = h.palette.paint(style, line)
		}
		h.screen.print(line, "\n")
	}}
	write.instances(report.groups())
	for _, address := range report.Leaving {
		h.screen.print(h.line(bold, address+" "+leavingFate))
	}
	if len(report.Leaving) > 0 {
		h.screen.print(h.line("", report.drainIntroduction()), h.line("", "  "+report.drain.command()), "\n")
	}
	h.screen.print(h.line(bold+green, report.summary()))
}

// planWriter words a report for people.
type planWriter struct {
	secrets *secret.Set
	// print takes a line that is clean and masked.
	print func(style, line string)
}

func (w planWriter) line(style, text string) { w.print(style, defuse(plain(text, w.secrets))) }

func (w planWriter) instances(groups [][]plannedInstance) {
	for _, group := range groups {
		for _, instance := range group {
			w.line(bold, instance.headline())
		}
		first := group[0]
		if !first.isIdle() {
			for i, step := range first.Steps {
				step.Host = sharedHost(group, i)
				w.step(step)
			}
		}
		w.line("", "")
	}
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

func (w planWriter) step(step plannedStep) {
	style := green
	if step.Skipped != "" {
		style = ""
	}
	w.line(style, step.headline())
	width := 0
	for _, argument := range step.Arguments {
		width = max(width, len(argument.Name))
	}
	for _, argument := range step.Arguments {
		for line := range strings.SplitSeq(fmt.Sprintf("%-*s = %s", width, argument.Name, withHeredocs(argument.Value, w.secrets)), "\n") {
			w.print("", defuse(underStep+line))
		}
	}
	for _, d := range step.Differences[:min(len(step.Differences), mostDifferences)] {
		w.difference(d)
	}
	if more := len(step.Differences) - mostDifferences; more > 0 {
		w.line(bold, fmt.Sprintf("%s... and %d more, which -json lists", underStep, more))
	}
}

var diffStyles = map[byte]string{'+': green, '-': red}

func (w planWriter) difference(d plannedDifference) {
	title := underStep + d.Action + " " + d.Path
	if d.Note != "" {
		title += " (" + d.Note + ")"
	}
	w.line(bold, title)
	for line := range strings.Lines(d.Diff) {
		w.line(diffStyles[line[0]], underStep+"  "+strings.TrimSuffix(line, "\n"))
	}
}

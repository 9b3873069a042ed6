package view

import (
	"bytes"
	"fmt"
	"slices"
)

// maxSummarySteps bounds, in bytes, the steps of a plan in the job summary. With
// its table, a plan stays under half of GitHub's limit.
const maxSummarySteps = 200 << 10

// summarizePlan appends to the job summary the instances that have work, and their steps.
func (g *githubReporter) summarizePlan(report planReport) error {
	if g == nil || g.Summary == "" {
		return nil
	}
	report.instances = slices.DeleteFunc(slices.Clone(report.instances), plannedInstance.isIdle)
	report.groupsAlike = true
	text := fmt.Appendf(nil, "\n### tfprov plan\n\n%s\n", report.summary())
	text = append(text, g.planTable(report)...)
	if len(report.Leaving) > 0 {
		command, _ := fit(plain(report.drain.command(), g.secrets), maxAnnotation)
		text = fmt.Appendf(text, "\n%s\n\n%s%s\n", g.cell(report.drainIntroduction()), codeIndent, command)
	}
	text = append(text, g.planSteps(report)...)
	return g.appendToSummary(text)
}

func (g *githubReporter) planTable(report planReport) (text []byte) {
	var rows [][2]string
	for _, address := range report.Leaving {
		rows = append(rows, [2]string{address, leavingFate})
	}
	for _, instance := range report.instances {
		rows = append(rows, [2]string{instance.Resource.Address, instance.fate()})
	}
	if len(rows) == 0 {
		return nil
	}
	text = []byte("\n| Instance | Plan |\n|---|---|\n")
	shown := 0
	for ; shown < min(len(rows), maxSummaryRows) && len(text) < maxSummarySteps; shown++ {
		text = fmt.Appendf(text, "| %s | %s |\n", g.cell(rows[shown][0]), g.cell(rows[shown][1]))
	}
	if shown < len(rows) {
		text = fmt.Appendf(text, "\nThe log has %s.\n", plural(len(rows)-shown, "more instance"))
	}
	return text
}

// codeIndent makes a block of code which, unlike a fenced one, no line of it can end.
const codeIndent = "    "

func (g *githubReporter) planSteps(report planReport) []byte {
	if len(report.instances) == 0 {
		return nil
	}
	var block bytes.Buffer
	cut := false
	write := planWriter{g.secrets, func(_, line string) {
		line, _ = fit(line, maxAnnotation)
		cut = cut || block.Len()+len(line) > maxSummarySteps
		if !cut {
			block.WriteString(codeIndent + line + "\n")
		}
	}}
	write.instances(report.groups())
	if cut {
		block.WriteString("\nThe log has the rest.\n")
	}
	return fmt.Appendf(nil, "\n<details><summary>Steps</summary>\n\n%s\n</details>\n", &block)
}

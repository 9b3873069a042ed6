package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tfprov/hclspec"
)

const (
	// mostVariables is how many get a line each.
	mostVariables = 6
	// namesWidth is the room for the names that share an origin.
	namesWidth = 60
	// widestColumn keeps one long address from pushing out every line of a list.
	widestColumn = 60
)

func (h *human) variables(sources []hclspec.VariableSource) {
	if len(sources) == 0 {
		return
	}
	h.screen.print(h.line(bold, "State does not record the variables of the last apply. This run uses:"))
	for _, line := range variableLines(sources) {
		h.screen.print(h.line("", "  "+line))
	}
	h.screen.print("\n")
}

func variableSource(source hclspec.VariableSource) string {
	return "var." + source.Name + " from " + source.From
}

// variableLines groups many variables by origin. The rarest origin comes first,
// since an exception is the likeliest mistake.
func variableLines(sources []hclspec.VariableSource) (lines []string) {
	if len(sources) <= mostVariables {
		for _, source := range sources {
			lines = append(lines, variableSource(source))
		}
		return lines
	}
	names := map[string][]string{}
	for _, source := range sources {
		origin := source.From
		if prefix, ok := strings.CutSuffix(origin, "_VAR_"+source.Name); ok {
			origin = prefix + "_VAR_*"
		}
		names[origin] = append(names[origin], "var."+source.Name)
	}
	origins := slices.SortedFunc(maps.Keys(names), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(names[a]), len(names[b])), cmp.Compare(a, b))
	})
	abridged := false
	for _, origin := range origins {
		all := names[origin]
		shown := fitting(all, namesWidth)
		text := strings.Join(all[:shown], ", ")
		if shown < len(all) {
			text += fmt.Sprintf(" and %d more", len(all)-shown)
			abridged = true
		}
		if len(all) > 1 {
			text += ", each"
		}
		lines = append(lines, text+" from "+origin)
	}
	if abridged {
		lines = append(lines, "-json lists them all.")
	}
	return lines
}

// fitting returns how many names fit in a width, with commas. The first always does.
func fitting(names []string, width int) int {
	for i, name := range names {
		width -= len(name) + len(", ")
		if width < 0 {
			return max(i, 1)
		}
	}
	return len(names)
}

func (h *human) rerunnable(resources []hclspec.Rerunnable) {
	if len(resources) == 0 {
		h.screen.printError("No resource in the state has provisioners to run.\n")
	}
	width := 0
	for _, resource := range resources {
		if len(resource.Address) <= widestColumn {
			width = max(width, len(resource.Address))
		}
	}
	for _, resource := range resources {
		h.screen.print(h.line("", fmt.Sprintf("%-*s  %s", width, resource.Address, countedKinds(resource))))
	}
}

// countedKinds names each kind of step once, in the order of first use.
func countedKinds(resource hclspec.Rerunnable) string {
	var kinds []string
	counts := map[string]int{}
	for _, kind := range kindNames(resource) {
		if counts[kind] == 0 {
			kinds = append(kinds, kind)
		}
		counts[kind]++
	}
	for i, kind := range kinds {
		if counts[kind] > 1 {
			kinds[i] = fmt.Sprintf("%s (%d)", kind, counts[kind])
		}
	}
	return strings.Join(kinds, ", ")
}

func kindNames(resource hclspec.Rerunnable) []string {
	names := make([]string, len(resource.Steps))
	for i, kind := range resource.Steps {
		names[i] = string(kind)
	}
	return names
}

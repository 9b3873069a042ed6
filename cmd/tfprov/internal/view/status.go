package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"tfprov/runner"
)

// states are in the order of the summary.
var states = []runner.State{runner.UpToDate, runner.Changed, runner.New, runner.Running, runner.Unfinished, runner.Unreachable}

var stateStyles = map[runner.State]string{
	runner.UpToDate: green, runner.Changed: yellow, runner.New: yellow, runner.Running: cyan, runner.Unfinished: red, runner.Unreachable: red,
}

func countStates(all []runner.InstanceStatus) map[runner.State]int {
	counts := map[runner.State]int{}
	for _, each := range all {
		counts[each.State]++
	}
	return counts
}

func statusSummary(all []runner.InstanceStatus) string {
	counts := countStates(all)
	var parts []string
	for _, state := range states {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return because(plural(len(all), "instance"), strings.Join(parts, ", ")) + "."
}

// The columns of the table.
const (
	addressColumn = iota
	hostColumn
	stateColumn
	timeColumn
	reasonColumn
	columns
)

type row [columns]string

func (h *human) status(all []runner.InstanceStatus) {
	rows := []row{{"INSTANCE", "HOST", "STATUS", "LAST RUN"}}
	for _, each := range all {
		rows = append(rows, h.statusRow(each))
	}
	var widths [columns]int
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), widestColumn))
		}
	}
	for _, cells := range rows {
		style := stateStyles[runner.State(cells[stateColumn])]
		for i, cell := range cells[:reasonColumn] {
			cells[i] = fmt.Sprintf("%-*s", widths[i], cell)
		}
		if style != "" {
			cells[stateColumn] = h.palette.paint(style, cells[stateColumn])
		}
		h.screen.print(defuse(strings.TrimRight(strings.Join(cells[:], "  "), " ")), "\n")
	}
	h.screen.print("\n", h.line(bold, statusSummary(all)))
}

func (h *human) statusRow(s runner.InstanceStatus) row {
	lastRun := "-"
	if !s.LastRun.IsZero() {
		lastRun = s.LastRun.Local().Format("2006-01-02 15:04 MST")
	}
	reason := strings.Join(strings.Fields(strings.Join(plainLines(s.Reason, h.secrets), " ")), " ")
	return row{plain(s.Address, h.secrets), cmp.Or(plain(s.Host, h.secrets), "-"), string(s.State), lastRun, reason}
}

type instanceStatus struct {
	Resource resource  `json:"resource"`
	Host     string    `json:"host,omitempty"`
	State    string    `json:"state"`
	Reason   string    `json:"reason,omitempty"`
	LastRun  time.Time `json:"last_run,omitzero"`
}

func stateKey(state runner.State) string { return strings.ReplaceAll(string(state), " ", "_") }

func (j *jsonFormat) status(all []runner.InstanceStatus) {
	for _, each := range all {
		status := &instanceStatus{resource{j.text(each.Address)}, j.text(each.Host), stateKey(each.State), j.text(each.Reason), each.LastRun}
		j.send(message{Type: "instance_status", Message: because(status.Resource.Address+": "+string(each.State), status.Reason), Status: status})
	}
	counts, byKey := countStates(all), map[string]int{}
	for _, state := range states {
		byKey[stateKey(state)] = counts[state]
	}
	j.send(message{Type: "status_summary", Message: statusSummary(all), States: byKey})
}

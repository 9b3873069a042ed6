package view

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

const (
	// maxSummaryRows keeps a job summary well under GitHub's limit of 1 MiB.
	maxSummaryRows = 200
	// maxAnnotation is in columns. The log has the whole text.
	maxAnnotation = 4000
)

// GitHub describes the GitHub Actions job that tfprov runs in.
type GitHub struct {
	// Workspace is the root of the checkout, where annotations' paths start.
	Workspace string
	// Summary is the file of the job summary, or empty.
	Summary string
}

// githubReporter writes annotations and the job summary. Nil writes nothing.
type githubReporter struct {
	GitHub
	secrets *secret.Set
	print   func(...string)
}

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	markup          = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$@#:]")
)

func (g *githubReporter) annotate(p problem) {
	if g == nil {
		return
	}
	command := "::error "
	if p.warning {
		command = "::warning "
	}
	if p.place.Filename != "" {
		file := commandProperty.Replace(plain(g.inWorkspace(p.place.Filename), g.secrets))
		command += fmt.Sprintf("file=%s,line=%d,", file, p.place.Start.Line)
	}
	command += "title=" + commandProperty.Replace(plain(p.summary, g.secrets))
	text := p.detail
	if text == "" {
		text = p.summary
	}
	if len(p.addresses) > 0 {
		text = listAddresses(p.addresses) + ": " + text
	}
	text, _ = fit(strings.Join(plainLines(text, g.secrets), "\n"), maxAnnotation)
	g.print(defuseWithin(command+"::"+commandData.Replace(text)), "\n")
}

func (g *githubReporter) inWorkspace(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		if relative, err := filepath.Rel(g.Workspace, absolute); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	return filepath.ToSlash(name)
}

// summarize appends a table of the instances, failures first, to the job summary.
func (g *githubReporter) summarize(t *tally, finished event.RunFinished) error {
	if g == nil || g.Summary == "" {
		return nil
	}
	t.mu.Lock()
	rows, run := slices.Clone(t.results), t.started
	t.mu.Unlock()
	order := []event.Result{event.Failed, event.Skipped, event.Provisioned, event.Succeeded, event.Recorded, event.Unchanged}
	slices.SortStableFunc(rows, func(a, b result) int { return slices.Index(order, a.result) - slices.Index(order, b.result) })

	text := fmt.Appendf(nil, "\n### tfprov\n\n%s\n\n| Instance | Result | Time | Reason |\n|---|---|---|---|\n", summary(finished, run))
	for _, row := range rows[:min(len(rows), maxSummaryRows)] {
		text = fmt.Appendf(text, "| %s | %s | %s | %s |\n", g.cell(row.address), row.result, row.elapsed, g.cell(row.reason))
	}
	if extra := len(rows) - maxSummaryRows; extra > 0 {
		text = fmt.Appendf(text, "\nThe log has %s.\n", plural(extra, "more instance"))
	}
	return g.appendToSummary(text)
}

func (g *githubReporter) appendToSummary(text []byte) error {
	file, err := os.OpenFile(g.Summary, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func (g *githubReporter) cell(text string) string {
	text, _ = fit(plain(text, g.secrets), maxQuotedBytes)
	return markup.ReplaceAllString(text, `\$0`)
}

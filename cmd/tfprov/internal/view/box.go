package view

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"tfprov/hclspec/secret"
)

// maxListed is how many addresses a box names.
const maxListed = 10

// box draws a problem as Terraform does: behind a coloured rule, or without
// colour between blank lines.
type box struct {
	palette palette
	// width is nil in a pipe, where lines stay whole so that they can be searched.
	width   func() int
	secrets *secret.Set
}

func (b box) draw(p problem) string {
	color, label := red, "Error: "
	if p.warning {
		color, label = yellow, "Warning: "
	}
	lines := []string{b.palette.paint(bold+color, label) + b.palette.paint(bold, plain(p.summary, b.secrets))}
	for _, section := range [][]string{b.origin(p), b.detail(p), b.lastLines(p), b.logs(p)} {
		if len(section) > 0 {
			lines = append(append(lines, ""), section...)
		}
	}
	top, rule, bottom := "", "", ""
	if b.palette {
		top, rule, bottom = b.palette.paint(color, "╷"), b.palette.paint(color, "│")+" ", b.palette.paint(color, "╵")+"\n"
	}
	var out strings.Builder
	out.WriteString(top + "\n")
	for _, line := range lines {
		out.WriteString(rule + defuse(line) + "\n")
	}
	return out.String() + bottom
}

func (b box) origin(p problem) (lines []string) {
	if len(p.addresses) > 0 {
		lines = b.wrap("  ", "with "+plain(listAddresses(p.addresses), b.secrets)+",")
	}
	if p.place.Filename == "" {
		return lines
	}
	where := fmt.Sprintf("  on %s line %d", p.place.Filename, p.place.Start.Line)
	if p.block != "" {
		where += ", in " + p.block
	}
	if len(p.code) > 0 {
		where += ":"
	}
	lines = append(lines, plain(where, b.secrets))
	for i, code := range p.code {
		text := plain(code.String(), b.secrets)
		if text == code.String() {
			text = code.before + b.palette.paint(underline, code.fault) + code.after
		}
		lines = append(lines, fmt.Sprintf("%4d: %s", p.place.Start.Line+i, text))
	}
	return lines
}

func listAddresses(addresses []string) string {
	if extra := len(addresses) - maxListed; extra > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(addresses[:maxListed], ", "), extra)
	}
	return strings.Join(addresses, ", ")
}

func (b box) detail(p problem) (lines []string) {
	if p.detail == "" {
		return nil
	}
	if len(p.addresses) > 1 {
		heading := fmt.Sprintf("%d instances failed here: %s. The first was %s:", len(p.addresses), p.cause, p.addresses[0])
		lines = append(b.wrap("", plain(heading, b.secrets)), "")
	}
	for i, line := range plainLines(p.detail, b.secrets) {
		// A failure may quote its host. With no rule in front, only an indent
		// keeps that text from passing for a line of tfprov's.
		indent := ""
		if !bool(b.palette) && len(p.addresses) > 0 && i > 0 && line != "" {
			indent = "  "
		}
		lines = append(lines, b.wrap(indent, line)...)
	}
	return lines
}

func (b box) lastLines(p problem) []string {
	if len(p.lastLines) == 0 || strings.Contains(p.detail, strings.Join(p.lastLines, "\n")) {
		return nil
	}
	lines := []string{plain("Last lines from "+p.addresses[0]+":", b.secrets)}
	for _, line := range p.lastLines {
		lines = append(lines, "  | "+codeLine{before: plain(line, b.secrets)}.shortened().String())
	}
	return lines
}

func (b box) logs(p problem) []string {
	if len(p.logs) == 0 {
		return nil
	}
	lines := []string{"The whole output is in:"}
	for _, path := range p.logs[:min(len(p.logs), maxListed)] {
		lines = append(lines, "  "+plain(path, b.secrets))
	}
	if extra := len(p.logs) - maxListed; extra > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", extra))
	}
	return lines
}

// wrap folds a paragraph to a terminal's width. Indented text is code, and is left alone.
func (b box) wrap(indent, text string) []string {
	if b.width != nil && !strings.HasPrefix(text, " ") {
		const rule = 3
		text = wordwrap.WrapString(text, uint(max(b.width()-rule-len(indent), 20)))
	}
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = indent + lines[i]
	}
	return lines
}

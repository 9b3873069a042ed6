package view

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"tfprov/hclspec/secret"
)

const quotedString = `"(?:[^"\\]|\\.)*"`

// stringLine matches a line of a shown value that gives a string: its
// indentation, its key if it has one, the string, and a list's comma.
var stringLine = regexp.MustCompile(`^( *)((?:[^" ]+|` + quotedString + `) = )?(` + quotedString + `)(,?)$`)

// withHeredocs sets out the strings of several lines in an argument's value. The
// plan keeps them quoted, since run records know a step by that text.
func withHeredocs(value string, secrets *secret.Set) string {
	if !strings.Contains(value, `\n`) || strings.HasPrefix(value, "<<") {
		return value
	}
	lines := strings.Split(value, "\n")
	for i, line := range lines {
		match := stringLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		indent, key, quoted, comma := match[1], match[2], match[3], match[4]
		text, err := strconv.Unquote(quoted)
		// A heredoc implies a last line break, which matters anywhere but in a list of commands.
		text, ended := strings.CutSuffix(text, "\n")
		if err == nil && (ended || comma != "") && strings.Contains(text, "\n") && !strings.ContainsFunc(text, needsEscape) {
			lines[i] = indent + key + heredoc(secrets.Mask(text), indent) + comma
		}
	}
	return strings.Join(lines, "\n")
}

func needsEscape(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }

func heredoc(text, indent string) string {
	end := "EOT"
	for strings.Contains(text, end) {
		end += "_"
	}
	inner := "\n" + indent + "  "
	return "<<-" + end + inner + strings.ReplaceAll(text, "\n", inner) + "\n" + indent + end
}

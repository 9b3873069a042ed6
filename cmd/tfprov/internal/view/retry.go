package view

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode/utf8"
)

// Retry is a command that goes on after a failed run, or after a plan.
type Retry struct {
	// Command is the program and its arguments, unquoted.
	Command []string
	// Resumes is false if the command starts from the beginning.
	Resumes bool
	// Needs names what the user must supply again, such as "-var token".
	Needs []string
	// LostCaptures names the captured values without which it cannot resume.
	LostCaptures []string
	// Recaptures names the captured values for which it starts from the beginning.
	Recaptures []string
	// Forces is set if the command has gained -force for them.
	Forces bool
}

func (r Retry) introduction() string {
	text := "To run it again"
	if r.Resumes {
		text = "To resume"
	}
	if len(r.Recaptures) > 0 {
		text += " from the start, which captures " + strings.Join(r.Recaptures, " and ")
	}
	if r.Forces {
		text += " (-force repeats every step that has once or on_change)"
	}
	text += r.sameNeeds()
	if len(r.LostCaptures) > 0 {
		text += ", after setting capture_rerun = true where " + strings.Join(r.LostCaptures, " and ") + " is captured (if that is safe to repeat)"
	}
	return text + ":"
}

func (r Retry) sameNeeds() string {
	if len(r.Needs) == 0 {
		return ""
	}
	return ", with the same " + strings.Join(r.Needs, " and ")
}

func (r Retry) command() string {
	quote := quotePOSIX
	if runtime.GOOS == "windows" {
		quote = quotePowerShell
	}
	words := make([]string, len(r.Command))
	for i, word := range r.Command {
		words[i] = quote(word)
	}
	return strings.Join(words, " ")
}

var (
	barePOSIX = regexp.MustCompile(`^[\w./-][\w@%+=:,./-]*$`)
	// PowerShell cuts a word that begins with a dash at its first dot or colon.
	barePowerShell = regexp.MustCompile(`^(-[\w=/\\-]+|[A-Za-z.\\/][\w:.\\/-]*)$`)
	// PowerShell takes typographic quotes for plain ones.
	powerShellQuote = regexp.MustCompile("['\u2018-\u201b]")
)

func quotePOSIX(word string) string {
	if barePOSIX.MatchString(word) {
		return word
	}
	if defuseWithin(clean(word, false)) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// The word cannot be printed as it is.
	out := []byte("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b >= utf8.RuneSelf-1 || strings.IndexByte(`'\#`, b) >= 0 {
			out = fmt.Appendf(out, `\%03o`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(out) + "'"
}

func quotePowerShell(word string) string {
	if word != "--" && barePowerShell.MatchString(word) {
		return word
	}
	return "'" + powerShellQuote.ReplaceAllString(word, "$0$0") + "'"
}

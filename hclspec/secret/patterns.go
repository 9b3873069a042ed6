package secret

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A long value is looked for as overlapping windows. That bounds both what a
// stream holds back and the work done at each byte. Two windows cover each byte
// after the first step, since a wrapped line can break the start of one.
const (
	windowLength  = 256
	windowOverlap = 32
	windowStep    = (windowLength - windowOverlap) / 2
)

// patternsOf returns the strings whose appearance would reveal value.
func patternsOf(value string) []string {
	patterns := appendWindows(nil, value)
	for _, form := range formsOf(value) {
		if form != value && len(form) >= minLength {
			patterns = appendWindows(patterns, form)
		}
	}
	return patterns
}

// formsOf returns what is left of value after the ways of printing it that lose
// something. Those that only add to it are the matcher's job.
func formsOf(value string) []string {
	forms := []string{
		strings.ReplaceAll(value, "\r\n", "\n"),
		strings.Join(strings.Fields(value), " "), // by a shell, outside quotes
		string([]rune(value)),                    // with U+FFFD for each invalid byte
		echoed(value),
	}
	for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.Trim(line, "{}[](),;:-=#*/\"' \t") != "" {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	return forms
}

var echoEscape = regexp.MustCompile(`\\([\\abefnrtv]|0?[0-7]{1,3}|c(?s:.*))`)

// echoed returns value as the echo of dash prints it, with its escapes carried out.
func echoed(value string) string {
	cut := false
	value = echoEscape.ReplaceAllStringFunc(value, func(code string) string {
		if number, err := strconv.ParseUint(code[1:], 8, 16); err == nil {
			return string([]byte{byte(number)})
		}
		if code[1] == 'c' {
			cut = true
			return ""
		}
		return string(rune(cmp.Or(lettered[code[1]], '\\')))
	})
	if cut && len(value) < telling {
		return ""
	}
	return strings.TrimSpace(value)
}

func appendWindows(patterns []string, text string) []string {
	if len(text) <= windowLength {
		return append(patterns, text)
	}
	for len(text) > windowStep+windowOverlap {
		patterns = append(patterns, text[:runeStart(text, windowLength)])
		// A window that began at the end of a line would make streams hold
		// back the ends of ordinary lines.
		next := windowStep
		for next > windowStep/2 && strings.ContainsAny(text[next:next+8], "\r\n") {
			next--
		}
		text = text[runeStart(text, next):]
	}
	return append(patterns, text)
}

// runeStart moves i back to the start of its character, which one escape may stand for.
func runeStart(text string, i int) int {
	if i >= len(text) {
		return len(text)
	}
	for back := range utf8.UTFMax {
		if utf8.RuneStart(text[i-back]) {
			return i - back
		}
	}
	return i
}

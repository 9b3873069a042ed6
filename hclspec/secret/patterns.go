package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A long value is looked for as overlapping windows. That bounds both what a
// stream holds back and the work done at each byte.
const (
	windowLength  = 256
	windowOverlap = 32
)

// patternsOf returns the strings whose appearance would reveal value.
func patternsOf(value string) []string {
	var patterns []string
	for _, part := range partsOf(value) {
		for _, spelling := range spellingsOf(part) {
			patterns = appendWindows(patterns, spelling)
		}
	}
	if strings.Contains(value, "\n") {
		patterns = appendWindows(patterns, strings.ReplaceAll(value, "\n", "\r\n")) // through a PTY
	}
	return patterns
}

// partsOf returns value, and each of its lines that says something.
func partsOf(value string) []string {
	parts := []string{value}
	if !strings.ContainsAny(value, "\r\n") {
		return parts
	}
	if strings.Contains(value, "\r\n") {
		parts = append(parts, strings.ReplaceAll(value, "\r\n", "\n"))
	}
	for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\r' || r == '\n' }) {
		line = strings.TrimSpace(line)
		if len(line) >= minLength && strings.Trim(line, "{}[](),;:-=#*/\"' \t") != "" {
			parts = append(parts, line)
		}
	}
	return parts
}

// spellingsOf returns text as it reads bare and between the quotes of Go,
// JSON, HCL and a shell.
func spellingsOf(text string) []string {
	if !strings.ContainsFunc(text, mayBeEscaped) {
		return []string{text}
	}
	quoted, plainJSON := strconv.Quote(text), jsonSpelling(text, false)
	spellings := []string{
		text,
		quoted[1 : len(quoted)-1],
		plainJSON,
		asciiOnly(plainJSON),
		jsonSpelling(text, true),
		hclSpelling(text),
		strings.ReplaceAll(text, "'", `'\''`),
		strings.ReplaceAll(text, "'", "''"),
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

func mayBeEscaped(r rune) bool {
	return r < ' ' || r > '~' || strings.ContainsRune(`"'\<>&{`, r)
}

func jsonSpelling(text string, escapeHTML bool) string {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(escapeHTML)
	if err := encoder.Encode(text); err != nil {
		return text
	}
	return string(buf.Bytes()[1 : buf.Len()-len("\"\n")])
}

// asciiOnly rewrites JSON text the way Python's encoder writes it.
func asciiOnly(text string) string {
	var out []byte
	for _, r := range text {
		if r <= unicode.MaxASCII {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

var hclEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, `"`, `\"`, `\`, `\\`, "${", "$${", "%{", "%%{")

func hclSpelling(text string) string {
	var out []byte
	for _, r := range hclEscapes.Replace(text) {
		switch {
		case unicode.IsPrint(r):
			out = append(out, string(r)...)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return string(out)
}

func appendWindows(patterns []string, text string) []string {
	for len(text) > windowLength {
		patterns = append(patterns, text[:windowLength])
		// A window that began at the end of a line would make streams hold
		// back the ends of ordinary lines.
		next := windowLength - windowOverlap
		for next > windowLength/2 && strings.ContainsAny(text[next:next+8], "\r\n") {
			next--
		}
		text = text[next:]
	}
	return append(patterns, text)
}

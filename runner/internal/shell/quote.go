// Package shell builds text for POSIX shells: quoted words, file contents and
// the scripts that users write.
package shell

import "strings"

// Quote returns a word that a POSIX shell reads as exactly s, which must not
// hold a NUL byte.
func Quote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Words quotes each element and joins them with spaces.
func Words(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Path is [Quote] for a path on the host. It expands a leading "~/", and keeps
// a relative path from being read as an option.
func Path(path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return `"$HOME"` + Quote(path[1:])
	case strings.HasPrefix(path, "/"):
		return Quote(path)
	default:
		return Quote("./" + path)
	}
}

// Bytes returns a word that "printf %b" turns into exactly data. It escapes
// NUL, and the two bytes that bash uses as marks of its own.
func Bytes(data []byte) string {
	var b strings.Builder
	b.Grow(len(data) + len(data)/8 + 2)
	b.WriteByte('\'')
	for _, c := range data {
		switch c {
		case 0:
			b.WriteString(`\0000`)
		case 1:
			b.WriteString(`\0001`)
		case 0x7f:
			b.WriteString(`\0177`)
		case '\'':
			b.WriteString(`\0047`)
		case '\\':
			b.WriteString(`\\`)
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('\'')
	return b.String()
}

package files

import "regexp"

// placeholder leaves alone a word such as cmd's %systemroot%.
var placeholder = regexp.MustCompile(`%%s\b|"%s"|'%s'|%s\b`)

// FillIn returns a validate_command with word, which is already quoted, for each "%s".
// Quotes that the user has put around "%s" go with it.
func FillIn(command, word string) string {
	return placeholder.ReplaceAllStringFunc(command, func(found string) string {
		if found == "%%s" {
			return "%s"
		}
		return word
	})
}

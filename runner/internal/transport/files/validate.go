package files

import "strings"

// FillIn returns a validate_command with word, which is already quoted, for each "%s".
// Quotes that the user has put around "%s" go with it.
func FillIn(command, word string) string {
	return strings.NewReplacer(`%%s`, "%s", `"%s"`, word, `'%s'`, word, "%s", word).Replace(command)
}

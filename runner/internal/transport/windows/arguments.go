package windows

import "strings"

// quoteArgument quotes as CommandLineToArgvW expects.
func quoteArgument(argument string) string {
	if argument != "" && !strings.ContainsAny(argument, " \t\n\"") {
		return argument
	}
	quoted, slashes := []byte{'"'}, 0
	for _, c := range []byte(argument) {
		if c == '"' {
			quoted = append(quoted, strings.Repeat(`\`, slashes+1)...)
		}
		if slashes++; c != '\\' {
			slashes = 0
		}
		quoted = append(quoted, c)
	}
	return string(quoted) + strings.Repeat(`\`, slashes) + `"`
}

package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns a sentence, with a space in front, that names the candidate
// nearest to given. It is empty if none is near.
func Suggest(given string, candidates []string) string {
	best, least := "", 0
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		if n, near := slips(strings.ToLower(given), strings.ToLower(c)); near && c != given && (best == "" || n < least) {
			best, least = c, n
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}

// slips says how far given is from name. It is near if at most a third of it is
// mistyped, or if it is the start or a word of name.
func slips(given, name string) (n int, near bool) {
	allowed := min(max(len(given), len(name))/3, 2+len(given)/12)
	gap := len(name) - len(given)
	if max(gap, -gap) <= allowed {
		if n = distance(given, name); n <= allowed {
			return n, true
		}
	}
	return allowed + gap, len(given) > 3 && strings.HasPrefix(name, given) || slices.Contains(strings.Split(name, "_"), given) && given != ""
}

// distance counts the edits from a to b. Two swapped neighbours alone are one.
func distance(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] && a[:i]+a[i+1:i+2]+a[i:i+1]+a[i+2:] == b {
			return 1
		}
	}
	return levenshtein.Distance(a, b, nil)
}

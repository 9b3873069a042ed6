package steps

import (
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tfprov/hclspec/plan"
)

// uploadOnly names the arguments of f that a download cannot honour.
func uploadOnly(f *plan.File) (names []string) {
	if f.ValidateCommand != "" {
		names = append(names, "validate_command")
	}
	if len(f.Exclude) > 0 {
		names = append(names, "exclude")
	}
	if f.Purge {
		names = append(names, "purge")
	}
	if f.KeepLinks {
		names = append(names, "follow_symlinks")
	}
	return names
}

var namesStagedFile = regexp.MustCompile(`(^|[^%])%s\b`)

func (r *reader) validateCommand() string {
	command := r.text("validate_command")
	if command != "" && !namesStagedFile.MatchString(command) {
		r.invalid("validate_command", `It has no %%s, so it would not see the new file. Put %%s where the file's path goes, as in "nginx -t -c %%s".`)
	}
	return command
}

func (r *reader) exclude() (patterns []string) {
	for _, written := range r.nonEmptyTexts("exclude") {
		pattern := path.Clean(written)
		switch {
		case !doublestar.ValidatePattern(pattern):
			r.invalid("exclude", "%q is not a pattern. Close its brackets and braces, or put a backslash before them.", written)
		case path.IsAbs(pattern) || pattern == "." || pattern == ".." || strings.HasPrefix(pattern, "../"):
			r.invalid("exclude", `%q names nothing inside the source. Patterns start there, as in ".git" or "**/*.log".`, written)
		case strings.HasPrefix(pattern, "!"):
			r.invalid("exclude", `%q would not bring anything back, as it does in .gitignore. For a name that starts with "!", put a backslash first.`, written)
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// checkUpload refuses what cannot work with any source. Only the host knows
// where its homes are, and refuses those too.
func (r *reader) checkUpload(f *plan.File, windows bool) {
	isContents := strings.HasSuffix(f.Source, "/")
	switch {
	case f.Purge && r.set("content"):
		r.conflict("purge", "purge needs a folder as the source, and content is a single file. Remove purge.")
	case len(f.Exclude) > 0 && r.set("content"):
		r.conflict("exclude", "exclude needs a folder as the source, and content is a single file. Remove exclude.")
	case f.Purge && f.ValidateCommand != "":
		r.conflict("validate_command", "validate_command checks a single file, and purge needs a folder. Check the folder in a later step.")
	case f.Purge && isContents && f.Destination != "" && isRootOrHome(f.Destination, windows):
		r.invalid("destination", "purge would remove from %q all that the source lacks, and is refused for a root or home directory. "+
			"Name a folder inside it.", f.Destination)
	}
}

var (
	unixRootOrHome    = regexp.MustCompile(`^(/|\.|~|/root|/(home|Users)(/[^/]+)?)$`)
	windowsRootOrHome = regexp.MustCompile(`(?i)^(\.|~|\$env:USERPROFILE|([a-z]:)?/?|([a-z]:)?/Users(/[^/]+)?)$`)
)

func isRootOrHome(destination string, windows bool) bool {
	if windows {
		return windowsRootOrHome.MatchString(path.Clean(strings.ReplaceAll(destination, `\`, "/")))
	}
	return unixRootOrHome.MatchString(path.Clean(destination))
}

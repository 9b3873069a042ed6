package windows

import (
	"fmt"
	"regexp"
	"strings"

	"tfprov/runner/internal/transport/files"
)

var drivePrefix = regexp.MustCompile(`^/?([A-Za-z]:)(/|$)`)

// slashed gives a remote path forward slashes, which Windows takes too. It
// also reads "/C:/dir", as SFTP writes it, and "C:" as the drive's root.
func slashed(path string) string {
	return drivePrefix.ReplaceAllString(strings.ReplaceAll(path, `\`, "/"), "$1/")
}

var deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)`)

// checkName refuses what Windows would reject, or take for another file or a stream.
func checkName(name string) error {
	if strings.ContainsAny(name, `\:*?"<>|`) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) ||
		strings.TrimRight(name, ". ") != name || deviceName.MatchString(name) {
		return fmt.Errorf("%q cannot be a file name on Windows; rename it", name)
	}
	return nil
}

func checkEntries(entries []files.Entry) error {
	seen := map[string]string{}
	for _, e := range entries {
		if e.Path == "." {
			continue
		}
		if err := checkName(e.Path[strings.LastIndex(e.Path, "/")+1:]); err != nil {
			return err
		}
		if other, ok := seen[strings.ToUpper(e.Path)]; ok {
			return fmt.Errorf("%s and %s are the same file on Windows; rename one", other, e.Path)
		}
		seen[strings.ToUpper(e.Path)] = e.Path
	}
	return nil
}

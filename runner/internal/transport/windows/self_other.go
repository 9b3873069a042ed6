//go:build !windows

package windows

import (
	"os"
	"strings"
)

// isSelf reports whether tfprov runs in WSL on the computer of this name,
// which WSL takes for its own.
func isSelf(_, computer string) bool {
	own, _ := os.Hostname()
	return os.Getenv("WSL_DISTRO_NAME") != "" && computer != "" && strings.EqualFold(own, computer)
}

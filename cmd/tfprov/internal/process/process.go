// Package process is what the command line and the plugins both take from their surroundings.
package process

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// EndSignals returns the signals other than Ctrl-C that end a run.
func EndSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return []os.Signal{syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGTERM, syscall.SIGHUP}
}

// OutliveReader keeps a closed stdout from ending a step midway. The signal is
// caught, since local commands would inherit its being ignored.
func OutliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// AllowsColor reports whether the environment leaves colour on.
func AllowsColor() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

// WantsTraces reads TFPROV_LOG, and reports whether that names a level.
func WantsTraces() (wanted, known bool) {
	switch strings.ToLower(os.Getenv("TFPROV_LOG")) {
	case "", "off":
		return false, true
	case "debug", "trace":
		return true, true
	default:
		return false, false
	}
}

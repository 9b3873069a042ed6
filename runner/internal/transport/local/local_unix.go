//go:build unix

package local

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"tfprov/runner/internal/transport"
)

var shell = []string{"/bin/sh", "-c"}

func keepQuotes(*exec.Cmd) {}

func exited(state *os.ProcessState) transport.Exited {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return transport.Exited{Code: 128 + int(status.Signal()), Signal: strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")}
	}
	return transport.Exited{Code: state.ExitCode()}
}

// copy ends when the pipe is closed, or at the interrupt.
func (p *pipe) copy() { _, _ = io.Copy(p, struct{ io.Reader }{p.ours}) }

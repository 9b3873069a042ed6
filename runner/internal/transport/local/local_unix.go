//go:build unix

package local

import (
	"errors"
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

// pipeCapacity is the most that a pipe holds, unless root has raised the limit.
const pipeCapacity = 1 << 20

// copy reports whether the pipe was still open for writing at the interrupt.
func (p *pipe) copy() (held bool) {
	buf := make([]byte, 32<<10)
	if _, err := io.CopyBuffer(p, struct{ io.Reader }{p.ours}, buf); !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	raw, err := p.ours.SyscallConn()
	if err != nil {
		return true
	}
	// One read takes all that is in the pipe now, however fast it is refilled.
	rest, n := make([]byte, pipeCapacity), 0
	_ = raw.Control(func(fd uintptr) { n, err = unix.Read(int(fd), rest) })
	if n > 0 {
		_, _ = p.Write(rest[:n])
		_ = raw.Control(func(fd uintptr) { n, err = unix.Read(int(fd), buf) })
		if n > 0 {
			_, _ = p.Write(buf[:n])
		}
	}
	return n != 0 || err != nil
}

// abandon hands a pipe that a background process still holds to a reader that
// outlives tfprov, since writing to a pipe without a reader would kill it.
func abandon(f *os.File) {
	// The shell exits at once, which leaves cat for init to reap.
	cmd := exec.Command("/bin/sh", "-c", "command -p cat <&3 3<&- &")
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = []*os.File{f}
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetNonblock(int(fd), false) })
	}
	_ = cmd.Run()
}

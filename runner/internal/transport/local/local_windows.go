package local

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"tfprov/runner/internal/transport"
)

var shell = []string{"cmd", "/C"}

// keepQuotes passes cmd its command as written. cmd does not know the
// backslash escapes that Go would add; /S makes it drop just the outer quotes.
func keepQuotes(cmd *exec.Cmd) {
	args, last := cmd.Args, len(cmd.Args)-1
	if last < 2 || strings.TrimSuffix(strings.ToLower(filepath.Base(args[0])), ".exe") != "cmd" || !strings.EqualFold(args[last-1], "/C") {
		return
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: windows.ComposeCommandLine(args[:last-1]) + ` /S /C "` + args[last] + `"`}
}

func exited(state *os.ProcessState) transport.Exited {
	return transport.Exited{Code: int(int32(state.ExitCode()))}
}

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// copy ends when the pipe is closed, or at the interrupt.
// It polls, since a read from an anonymous pipe takes no deadline.
func (p *pipe) copy() {
	const shortest, longest = time.Millisecond, 20 * time.Millisecond
	pause := shortest
	for {
		last := p.interrupted.Load()
		var waiting uint32
		if ok, _, _ := peekNamedPipe.Call(p.ours.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0); ok == 0 {
			return
		}
		if _, err := io.CopyN(p, p.ours, int64(waiting)); err != nil {
			return
		}
		switch {
		case last:
			return
		case waiting > 0:
			pause = shortest
		default:
			time.Sleep(pause)
			pause = min(2*pause, longest)
		}
	}
}

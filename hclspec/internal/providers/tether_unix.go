//go:build unix

package providers

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A tether ends a provider when tfprov ends, even by SIGKILL: providers do not
// notice that by themselves. It is a shell that leads the provider's process
// group, and kills that group when a pipe from tfprov closes.
type tether struct{ cut func() }

// newTether must be called before cmd starts. Without a shell, it holds nothing.
func newTether(cmd *exec.Cmd) tether {
	shell := exec.Command("/bin/sh", "-c", `read -r line; kill -s KILL -- "-$$"`)
	shell.Env = []string{}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return tether{cut: func() {}}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: shell.Process.Pid}
	return tether{cut: sync.OnceFunc(func() {
		_ = pipe.Close()
		_ = shell.Wait()
	})}
}

func (tether) started(*os.Process) {}

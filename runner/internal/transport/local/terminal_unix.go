//go:build unix

package local

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"tfprov/runner/internal/transport/local/proctree"
)

// terminal is one command's share in the controlling terminal. It is nil if
// there is none to share.
type terminal struct {
	file *os.File
	// witness is an idle process in the foreground group. Ctrl-C kills it, whatever
	// the command makes of the signal. Otherwise it exits when its input is closed.
	witness *exec.Cmd
	input   io.Closer
}

// sharing is what the commands that share the terminal have in common.
var sharing struct {
	sync.Mutex
	commands int
	// modes are the terminal's from before the first of the commands.
	modes *term.State
	// spoilt says that one was ended, perhaps while it had turned the echo off.
	spoilt bool
}

// openTerminal returns nil in the background too, where a prompt would stop
// tfprov itself, and with it every deadline.
func openTerminal() *terminal {
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	t := &terminal{file: file}
	if !t.inForeground() {
		_ = file.Close()
		return nil
	}
	sharing.Lock()
	defer sharing.Unlock()
	if sharing.commands == 0 {
		sharing.modes, _ = term.GetState(int(file.Fd()))
	}
	sharing.commands++
	return t
}

func (t *terminal) inForeground() bool {
	foreground, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground == own
}

func (t *terminal) start(cmd *exec.Cmd) (*proctree.Tree, error) {
	if t == nil {
		return proctree.Start(cmd)
	}
	t.watch()
	return proctree.StartOnTerminal(cmd)
}

// watch starts the witness, if there is a shell to be one.
func (t *terminal) watch() {
	witness := Shell("read line; exit 0")
	input, err := witness.StdinPipe()
	if err == nil {
		err = witness.Start()
	}
	if err == nil {
		t.witness, t.input = witness, input
	}
}

// endWatch reports whether a signal has gone to the whole foreground group since start.
func (t *terminal) endWatch() (interrupted bool) {
	if t == nil || t.witness == nil {
		return false
	}
	_ = t.input.Close()
	_ = t.witness.Process.Signal(syscall.SIGCONT) // Someone may have continued tfprov alone.
	err := t.witness.Wait()
	t.witness = nil
	return err != nil
}

// restoreOnClose has the terminal's modes put back once no command may be asking.
func (t *terminal) restoreOnClose() {
	if t == nil {
		return
	}
	sharing.Lock()
	defer sharing.Unlock()
	sharing.spoilt = true
}

func (t *terminal) close() {
	if t == nil {
		return
	}
	defer t.file.Close()
	t.endWatch()
	sharing.Lock()
	defer sharing.Unlock()
	sharing.commands--
	if sharing.commands > 0 {
		return
	}
	if sharing.spoilt && sharing.modes != nil && t.inForeground() {
		_ = term.Restore(int(t.file.Fd()), sharing.modes)
	}
	sharing.spoilt = false
}

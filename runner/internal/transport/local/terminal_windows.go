package local

import (
	"os/exec"

	"tfprov/runner/internal/transport/local/proctree"
)

// terminal has nothing to do here: a command shares the console, and does not get its Ctrl-C.
type terminal struct{}

func openTerminal() *terminal { return nil }

func (*terminal) start(cmd *exec.Cmd) (*proctree.Tree, error) { return proctree.Start(cmd) }

func (*terminal) endWatch() (interrupted bool) { return false }
func (*terminal) restoreOnClose()              {}
func (*terminal) close()                       {}

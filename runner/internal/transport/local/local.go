// Package local runs commands on the machine that tfprov runs on.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"tfprov/runner/internal/transport"
)

// Command is a program to run. Its standard input is the null device. It can ask
// on /dev/tty if tfprov is in the foreground of a terminal.
type Command struct {
	Argv []string
	// Dir is empty for the working directory.
	Dir string
	// Env is laid over the inherited environment.
	Env map[string]string
	// Stdout also takes standard error, through one pipe, unless Stderr is
	// set. The two are never written at the same time, nor after Run returns.
	Stdout, Stderr io.Writer
}

// Argv returns the arguments that run command through interpreter, or through
// the platform's shell if that is empty.
func Argv(command string, interpreter []string) []string {
	if len(interpreter) == 0 {
		interpreter = shell
	}
	return append(slices.Clone(interpreter), command)
}

// Shell prepares a command line for the platform's shell, for a caller that
// needs its own pipes.
func Shell(line string) *exec.Cmd {
	argv := Argv(line, nil)
	cmd := exec.Command(argv[0], argv[1:]...)
	keepQuotes(cmd)
	return cmd
}

// grace is how long processes have between the request to end and the kill.
const grace = 2 * time.Second

// Run runs a command until it has exited and, as in Terraform, no background
// process holds its output open. Ending ctx, or a writer's error, ends the whole process tree
// and gives [transport.Lost] once it is gone.
func Run(ctx context.Context, c Command) transport.Outcome {
	if err := context.Cause(ctx); err != nil {
		return transport.NeverStarted{Err: err}
	}
	cmd, err := c.prepare()
	if err != nil {
		return transport.NeverStarted{Err: err}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	pipes, err := c.connect(cmd, fail)
	if err != nil {
		return transport.NeverStarted{Err: err}
	}
	terminal := openTerminal()
	defer terminal.close()
	tree, err := terminal.start(cmd)
	for _, p := range pipes {
		p.started()
	}
	if err != nil {
		_ = finish(pipes)
		return transport.NeverStarted{Err: err}
	}
	defer tree.Release()
	ended := awaitAll(ctx, tree.Exited(), pipes[0].done, pipes[len(pipes)-1].done)
	interrupted := terminal.endWatch()
	if interrupted {
		// Ctrl-C has reached the command too. A second signal would cut its
		// clean-up short, and if ctx is about to end, its status is no verdict.
		awaitBriefly(tree.Exited())
		awaitBriefly(ctx.Done())
	}
	if !ended || interrupted && ctx.Err() != nil {
		tree.End(grace)
		terminal.restoreOnClose()
		_ = finish(pipes)
		return transport.Lost{Err: context.Cause(ctx), Started: true}
	}
	if err := finish(pipes); err != nil {
		return transport.Lost{Err: err, Started: true}
	}
	if cmd.ProcessState == nil {
		return transport.Lost{Err: errors.New("the command's status could not be read"), Started: true}
	}
	return exited(cmd.ProcessState)
}

// awaitAll reports whether all the channels were closed before ctx ended.
func awaitAll(ctx context.Context, channels ...<-chan struct{}) bool {
	for _, closed := range channels {
		select {
		case <-closed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func awaitBriefly(closed <-chan struct{}) {
	select {
	case <-closed:
	case <-time.After(grace):
	}
}

func (c Command) prepare() (*exec.Cmd, error) {
	if len(c.Argv) == 0 {
		return nil, errors.New("there is no program to run")
	}
	// The system would blame a missing directory on the program.
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil {
			return nil, &os.PathError{Op: "chdir", Path: c.Dir, Err: errors.Unwrap(err)}
		} else if !info.IsDir() {
			return nil, &os.PathError{Op: "chdir", Path: c.Dir, Err: errors.New("not a directory")}
		}
	}
	cmd := exec.Command(c.Argv[0], c.Argv[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = cmd.Environ()
	for name, value := range c.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return nil, fmt.Errorf("the environment variable %q cannot be set: a name needs a character and no \"=\", and neither name nor value may hold a NUL", name)
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	keepQuotes(cmd)
	return cmd, nil
}

func (c Command) connect(cmd *exec.Cmd, fail func(error)) ([]*pipe, error) {
	turn := new(sync.Mutex)
	out, err := newPipe(c.Stdout, turn, fail)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = out.child, out.child
	if c.Stderr == nil {
		return []*pipe{out}, nil
	}
	errs, err := newPipe(c.Stderr, turn, fail)
	if err != nil {
		out.started()
		return nil, errors.Join(err, finish([]*pipe{out}))
	}
	cmd.Stderr = errs.child
	return []*pipe{out, errs}, nil
}

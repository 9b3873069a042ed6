package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// script is one of a remote-exec step's scripts, through all its runs.
type script struct {
	*step
	*plan.RemoteExec
	// path is empty for inline.
	path string
	text []byte
	last bool
	// reboots is set if the text has a reboot line.
	reboots bool
	watch   *reboot.Watch
	// rebooted is shared by the step's scripts, which get one reboot between them.
	rebooted *bool
}

func (s *step) remoteExec(ctx context.Context) error {
	scripts, err := s.scripts()
	if err != nil {
		return err
	}
	if len(scripts) == 0 {
		// Terraform connects all the same, and people use that to wait for a host.
		_, err := s.link.Host(ctx)
		return err
	}
	resumed, err := scripts[len(scripts)-1].resume(ctx)
	if resumed || err != nil {
		return err
	}
	for _, x := range scripts {
		if err := x.run(ctx); err != nil {
			return err
		}
	}
	return s.out.keep()
}

func (s *step) scripts() ([]*script, error) {
	x := s.RemoteExec
	var scripts []*script
	for _, path := range x.Scripts {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, &stepError{cause: "script missing", detail: fmt.Sprintf("Failed to open script '%s': %s", path, err)}
		}
		scripts = append(scripts, &script{path: path, text: text})
	}
	if len(x.Inline) > 0 || len(scripts) == 0 && x.Reboot != plan.RebootNever {
		scripts = append(scripts, &script{text: []byte(strings.Join(x.Inline, "\n") + "\n")})
	}
	rebooted := new(bool)
	for i, each := range scripts {
		line, _ := plan.RebootLine(string(each.text))
		each.step, each.RemoteExec, each.rebooted = s, x, rebooted
		each.last, each.reboots, each.watch = i == len(scripts)-1, line > 0, s.newWatch(x.RebootOptions)
	}
	return scripts, nil
}

// tolerant reports whether the step allows the connection to be lost.
func (x *script) tolerant() bool {
	return x.AllowMissingExitStatus || x.ExpectDisconnect || x.Reboot == plan.RebootAlways
}

// watched reports whether anything may follow the script's exit.
func (x *script) watched() bool {
	return x.tolerant() || x.Reboot != plan.RebootNever || len(x.RebootExitCodes) > 0
}

// run runs the script, and again after each reboot that its exit code asks for.
func (x *script) run(ctx context.Context) error {
	captured := x.out.captured.text.Len()
	for reboots := 0; ; reboots++ {
		outcome, sent, err := x.execute(ctx)
		if err != nil {
			return err
		}
		exit, exited := outcome.(transport.Exited)
		switch {
		case !exited:
			return x.afterLoss(ctx, outcome.(transport.Lost), sent)
		case slices.Contains(x.RebootExitCodes, exit.Code):
			if err := x.rebootToContinue(ctx, exit, reboots); err != nil {
				return unrepeatable{err}
			}
			x.out.captured.text.Truncate(captured)
		case slices.Contains(x.ValidExitCodes, exit.Code):
			return x.afterSuccess(ctx, exit.Code)
		default:
			return x.afterFailure(ctx, exit)
		}
	}
}

// execute gives [transport.Exited], [transport.Lost] or an error.
func (x *script) execute(ctx context.Context) (outcome transport.Outcome, sent *transport.Script, err error) {
	job := session.Job{Try: x.send}
	if x.tolerant() {
		job.Patience = x.watch.Options.Timeout
		// Here a loss is a success, so it must not be one that came before the script.
		x.link.Doubt()
	}
	if x.Resumable && x.Reconnect != nil && x.Reconnect.User == x.Connection.User {
		job.OnLoss = func() { x.redirect(x.watch) }
	}
	err = x.despiteShutdown(ctx, x.watch.Options.Timeout, func() error {
		outcome, sent = x.link.Run(ctx, job)
		if never, ok := outcome.(transport.NeverStarted); ok {
			return never.Err
		}
		return nil
	})
	x.out.endCommand()
	if lost, ok := outcome.(transport.Lost); ok {
		var stopped *session.StoppedError
		if errors.As(lost.Err, &stopped) {
			if err = stopped; stopped.Kill != nil {
				return nil, nil, unrepeatable{err}
			}
		}
	}
	if err != nil {
		x.journal.unset(ctx, x.index)
	}
	return outcome, sent, err
}

// send is one try at starting the script.
func (x *script) send(ctx context.Context, host transport.Host) (transport.Outcome, *transport.Script) {
	if err := x.prepare(ctx); err != nil {
		return transport.NeverStarted{Err: err}, nil
	}
	sent := &transport.Script{
		ID: session.NewID(), Text: x.text, Interpreter: x.Interpreter, Environment: x.Environment,
		Errexit: x.Errexit, Terminal: x.PTY, Sudo: x.Sudo, Resumable: x.Resumable, OutlivesLink: x.tolerant(),
	}
	if x.path != "" {
		sent.Name = filepath.Base(x.path)
	}
	sent.Stdout, sent.Stderr = x.out.writers()
	if x.last {
		state := record.Done
		if x.tolerant() || x.Reboot != plan.RebootNever {
			state = record.Waiting
		}
		sent.Record, sent.FailureRecord = x.journal.offer(x.link, x.index, x.entry(state, x.watch.Before))
		sent.RecordCodes = slices.DeleteFunc(slices.Clone(x.ValidExitCodes), func(code int) bool { return slices.Contains(x.RebootExitCodes, code) })
	}
	run := func(ctx context.Context) transport.Outcome { return host.Run(ctx, sent) }
	if x.tolerant() || x.reboots {
		return x.link.Guard(ctx, x.afterwards(), run), sent
	}
	return run(ctx), sent
}

// prepare notes the boot that the script starts on, if it may leave it.
func (x *script) prepare(ctx context.Context) error {
	if x.watch.Session = x.link; x.reboots && x.link.Current().Facts().Self {
		return x.watch.Check()
	}
	if !x.watched() {
		return nil
	}
	if err := x.watch.Begin(ctx); err != nil {
		return err
	}
	if x.Reboot == plan.RebootAlways {
		if err := x.watch.Check(); err != nil {
			return err
		}
	}
	x.link.ExpectReboot(x.tolerant())
	if x.last && x.reboots && x.tolerant() {
		x.record(ctx, record.Started, x.watch.Before)
	}
	return nil
}

func (x *script) describe() string {
	if x.path == "" {
		return "error executing the inline script"
	}
	return `error executing "` + x.path + `"`
}

package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/local"
)

func (s *step) localExec(ctx context.Context) error {
	if err := s.runLocal(ctx, s.LocalExec); err != nil {
		return err
	}
	return s.out.keep()
}

func (s *step) runLocal(ctx context.Context, x *plan.LocalExec) error {
	command := local.Command{Argv: local.Argv(x.Command, x.Interpreter), Dir: x.WorkingDir, Env: x.Environment}
	command.Stdout, command.Stderr = s.out.writers()
	executing := event.Executing{Step: s.report.at(), Quiet: x.Quiet}
	what := "Error running command"
	if !x.Quiet {
		what += " '" + x.Command + "'"
		for _, argument := range command.Argv {
			executing.Arguments = append(executing.Arguments, s.report.mask(argument))
		}
	}
	if !s.SuppressOutput {
		s.run.sink(executing)
	}
	outcome := local.Run(ctx, command)
	s.out.endCommand()
	switch o := outcome.(type) {
	case transport.NeverStarted:
		return &stepError{cause: "command did not start", detail: fmt.Sprintf("%s: %s", what, o.Err)}
	case transport.Lost:
		if ctx.Err() != nil {
			return fmt.Errorf("%w; the command was stopped", context.Cause(ctx))
		}
		return fmt.Errorf("%s: %w", what, o.Err)
	case transport.Exited:
		if !slices.Contains(x.ValidExitCodes, o.Code) {
			cause := fmt.Sprintf("exit status %d", o.Code)
			return &stepError{cause: cause, detail: fmt.Sprintf("%s: %s. Output: %s", what, cause, strings.Join(s.out.last(), "\n"))}
		}
	}
	return nil
}

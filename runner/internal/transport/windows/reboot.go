package windows

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"tfprov/runner/internal/transport"
)

// What Windows answers to a request to restart.
const (
	codeShuttingDown = 1115
	codeScheduled    = 1190
	codeRestartBegun = 1641
)

func (h *host) Reboot(ctx context.Context, command string, output io.Writer) transport.Outcome {
	outcome := h.requestReboot(ctx, command, output)
	if outcome == (transport.Exited{Code: codeScheduled}) {
		// The restart that is scheduled may be days away, or a power-off.
		if _, err := h.ask(ctx, abortShutdown, new(request), "exit", nil); err != nil {
			return transport.Lost{Err: err, Started: true}
		}
		outcome = h.requestReboot(ctx, command, output)
	}
	switch outcome := outcome.(type) {
	case transport.Exited:
		if outcome.Code == codeShuttingDown || outcome.Code == codeRestartBegun {
			return transport.Exited{}
		}
	case transport.NeverStarted:
		if errors.Is(outcome.Err, transport.ErrShuttingDown) {
			return transport.Exited{}
		}
	}
	return outcome
}

func (h *host) requestReboot(ctx context.Context, command string, output io.Writer) transport.Outcome {
	s := &transport.Script{ID: rand.Text(), Text: []byte(command), Stdout: output}
	run := h.Run
	if command == "" {
		run = h.shutdown
	}
	outcome := run(ctx, s)
	if lost, ok := outcome.(transport.Lost); ok {
		lost.Try = s
		return lost
	}
	return outcome
}

// shutdown runs shutdown.exe in place of a script, under the same claim.
func (h *host) shutdown(ctx context.Context, s *transport.Script) transport.Outcome {
	req := new(request)
	if err := h.place(ctx, s, req); err != nil {
		return transport.NeverStarted{Err: err}
	}
	c, err := h.call(ctx, requestReboot, req, nil)
	if err != nil {
		return transport.NeverStarted{Err: err}
	}
	// It speaks only to complain, and two of its complaints are dealt with.
	var said bytes.Buffer
	output := s.Stdout
	s.Stdout = &said
	outcome := h.watch(ctx, c, s, false)
	if output != nil && outcome != (transport.Exited{Code: codeShuttingDown}) && outcome != (transport.Exited{Code: codeScheduled}) {
		_, _ = said.WriteTo(output)
	}
	return outcome
}

func (h *host) RebootRequired(ctx context.Context) (bool, error) {
	f, err := h.ask(ctx, sendRebootRequired, new(request), "required", nil)
	if err != nil {
		return false, fmt.Errorf("asking whether the host needs a reboot: %w", err)
	}
	return f.flag(0), nil
}

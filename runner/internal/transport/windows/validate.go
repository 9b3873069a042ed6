package windows

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

const (
	// stagedVariable carries the path: cmd expands it once, and leaves what is then in quotes alone.
	stagedVariable = "TFPROV_STAGED"
	// tidyTimeout bounds each command that tidies up after a validation, which a timeout may have ended.
	tidyTimeout = time.Minute
)

// sendValidated stages the one file, runs validate_command and only then asks
// for the rename. So the host never lands the file by itself, however late the
// validator ends.
func (h *host) sendValidated(ctx context.Context, u *upload, w *work) error {
	candidate, err := h.newJob(ctx)
	if err != nil {
		return err
	}
	staging, err := h.transmit(ctx, u, receiveCandidate, u.request().add("candidate", candidate), w.entries)
	if err == nil {
		err = h.validate(ctx, u, staging.staged)
	}
	if err != nil {
		h.discard(ctx, candidate)
		return err
	}
	u.announceChange()
	got, err := h.transmit(ctx, u, installCandidate, u.request().add("candidate", candidate).add("digest", staging.digest), nil)
	// This request needs no further input to take effect.
	got.complete = true
	u.Changes = append(u.Changes, w.changes(got)...)
	if err != nil {
		h.discard(ctx, candidate)
	}
	return err
}

func (h *host) validate(ctx context.Context, u *upload, staged string) error {
	// The registry can turn delayed expansion on, which would take a "!" in the path for its own.
	text := "setlocal DisableDelayedExpansion\n" + files.FillIn(u.ValidateCommand, `"%`+stagedVariable+`%"`)
	s := &transport.Script{ID: rand.Text(), Text: []byte(text), Environment: map[string]string{stagedVariable: staged}, Stdout: u.Output}
	switch outcome := h.Run(ctx, s).(type) {
	case transport.Exited:
		if outcome.Code != 0 {
			return transport.Final(&transport.RejectedError{Exit: outcome})
		}
		return context.Cause(ctx)
	case transport.Lost:
		h.endValidator(ctx, u, s)
		return fmt.Errorf("validate_command was cut off: %w", outcome.Err)
	case transport.NeverStarted:
		return fmt.Errorf("cannot start validate_command: %w", outcome.Err)
	}
	return errors.ErrUnsupported
}

func (h *host) endValidator(ctx context.Context, u *upload, s *transport.Script) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if err := h.Kill(ctx, s); err != nil {
		u.warn(fmt.Sprintf("validate_command may still be running, though its file will not be used: %v", err))
	}
}

// discard removes a staged file. If it cannot, the file goes with the login's folder.
func (h *host) discard(ctx context.Context, candidate string) {
	if h.Stale() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	_, _ = h.ask(ctx, stopScript, new(request).add("job", candidate), "done", nil)
}

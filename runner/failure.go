package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tfprov/runner/event"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

var errInterrupted = errors.New("interrupted")

// timeoutError is the cause of a step's context when its timeout passes.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("the step timed out after %s", time.Duration(e))
}

// stepError is a failure that the runner itself has put into words.
type stepError struct {
	// cause is as in [event.Failure].
	cause  string
	detail string
	// plain is set if detail holds none of the step's arguments or output.
	plain bool
}

func (e *stepError) Error() string { return e.detail }

// unrepeatable marks a failure after which max_retries must not run the step
// again: its script succeeded, or may still be running.
type unrepeatable struct{ error }

func (e unrepeatable) Unwrap() error { return e.error }

func exitError(what string, exit transport.Exited) *stepError {
	detail := fmt.Sprintf("%s: Process exited with status %d", what, exit.Code)
	if exit.Signal != "" {
		detail += " from signal " + exit.Signal
	}
	return &stepError{cause: fmt.Sprintf("exit status %d", exit.Code), detail: detail}
}

// failure describes err for the user. With suppress set, it leaves out
// whatever may hold a secret that is too short to mask.
func (r *reporter) failure(err error, lastLines []string, suppress bool) *event.Failure {
	var worded *stepError
	cause, detail := classify(err), err.Error()
	if r.run.interrupt.Err() != nil && errors.Is(err, context.Cause(r.run.interrupt)) {
		cause = errInterrupted.Error()
		detail = strings.Replace(detail, context.Cause(r.run.interrupt).Error(), cause, 1)
	}
	var login *session.LoginError
	if suppress && !errors.As(err, &login) && (!errors.As(err, &worded) || !worded.plain) {
		detail = cause + " (details suppressed due to sensitive value in config)"
	}
	return &event.Failure{Step: r.at(), Cause: cause, Detail: r.mask(detail), LastLines: lastLines}
}

func isBusy(err error) bool {
	return errors.As(err, new(*transport.BusyError)) || errors.Is(err, record.ErrLocked)
}

func classify(err error) string {
	var (
		worded    *stepError
		rebooting *reboot.Error
		timeout   timeoutError
		refusal   *transport.AuthError
		login     *session.LoginError
	)
	switch {
	case errors.As(err, &timeout):
		return "timed out"
	case errors.As(err, &rebooting):
		return rebooting.Cause
	case isBusy(err):
		return "another run is at work"
	case errors.As(err, &worded):
		return worded.cause
	case errors.As(err, &refusal):
		return "login refused"
	case errors.As(err, &login):
		return "cannot connect"
	default:
		return "the step could not be carried out"
	}
}

// Package failure names the ways in which a step fails.
package failure

import (
	"errors"
	"fmt"
	"time"

	"tfprov/runner/event"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Error is a failure that the runner itself has put into words.
type Error struct {
	// Cause is a short phrase, the same for all instances that fail in this way.
	Cause  string
	Detail string
	// Plain is set if Detail holds none of the step's arguments or output.
	Plain bool
	// Lacks is as in [event.Failure].
	Lacks *event.SkippedCapture
	// Err is the error behind it, if there is one.
	Err error
}

func (e *Error) Error() string { return e.Detail }
func (e *Error) Unwrap() error { return e.Err }

// Exit is the failure of a command, which what describes.
func Exit(what string, exit transport.Exited) *Error {
	detail := fmt.Sprintf("%s: Process exited with status %d", what, exit.Code)
	if exit.Signal != "" {
		detail += " from signal " + exit.Signal
	}
	return &Error{Cause: fmt.Sprintf("exit status %d", exit.Code), Detail: detail}
}

// Timeout is the cause of a step's context when its timeout passes.
type Timeout time.Duration

func (e Timeout) Error() string { return fmt.Sprintf("the step timed out after %s", time.Duration(e)) }

type unrepeatable struct{ err error }

func (e unrepeatable) Error() string { return e.err.Error() }
func (e unrepeatable) Unwrap() error { return e.err }

// Unrepeatable marks a failure after which max_retries must not run the step
// again: its script succeeded, or may still be running. Nil stays nil.
func Unrepeatable(err error) error {
	if err == nil {
		return nil
	}
	return unrepeatable{err}
}

// IsRepeatable reports whether a step may run again after err.
func IsRepeatable(err error) bool { return !errors.As(err, new(unrepeatable)) }

// IsBusy reports whether another run holds the instance.
func IsBusy(err error) bool {
	return errors.As(err, new(*transport.BusyError)) || errors.Is(err, record.ErrLocked)
}

// IsPlain reports whether the text of err holds none of a step's arguments or output.
func IsPlain(err error) bool {
	worded, isWorded := errors.AsType[*Error](err)
	return isWorded && worded.Plain || errors.As(err, new(*session.LoginError))
}

// Lacks returns the skipped capture that is the cause of err, or nil.
func Lacks(err error) *event.SkippedCapture {
	if worded, ok := errors.AsType[*Error](err); ok {
		return worded.Lacks
	}
	return nil
}

// Cause returns the short phrase for err.
func Cause(err error) string {
	worded, isWorded := errors.AsType[*Error](err)
	switch {
	case errors.As(err, new(Timeout)):
		return "timed out"
	case IsBusy(err):
		return "another run is at work"
	case isWorded:
		return worded.Cause
	case errors.As(err, new(*transport.AuthError)):
		return "login refused"
	case errors.As(err, new(*session.LoginError)):
		return "cannot connect"
	default:
		return "the step could not be carried out"
	}
}

package runner

import (
	"context"

	"tfprov/runner/event"
	"tfprov/runner/internal/report"
)

// InstanceError is the failure of one instance. Its text is masked; that of the
// error which it wraps is not.
type InstanceError struct {
	Address string
	Failure *event.Failure
	err     error
}

func (e *InstanceError) Error() string { return e.Address + ": " + e.Failure.Detail }

// Unwrap returns the cause.
func (e *InstanceError) Unwrap() error { return e.err }

// interruptedError is the error of a run that was stopped before any instance had failed.
type interruptedError struct{ ctx context.Context }

func (e interruptedError) Error() string   { return report.Interrupted }
func (e interruptedError) Unwrap() []error { return []error{e.ctx.Err(), context.Cause(e.ctx)} }

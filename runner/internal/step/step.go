// Package step carries out one step, of any kind, with its pauses and retries.
package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/event"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/journal"
	"tfprov/runner/internal/logins"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Work is a step, and what it may use.
type Work struct {
	// Step has nothing pending.
	Step *plan.Step
	// FailureGoesOn is set if another step may follow although this one fails.
	FailureGoesOn bool
	// SuccessIsFinal is set if no later run would repeat a step that has succeeded.
	SuccessIsFinal bool

	Logins  *logins.Logins
	Entry   *journal.Entry
	Gate    *reboot.Gate
	Report  *report.Reporter
	Secrets *secret.Set
}

// Result is how a step ended.
type Result struct {
	Err error
	// LastLines is the end of the last try's output.
	LastLines []string
	// Captured is nil unless the step has kept a value.
	Captured *string
	// Files is nil unless a file step has succeeded.
	Files *event.FileChanges
}

// kinds holds the function that makes one try at each kind of step.
var kinds = map[plan.Kind]func(context.Context, try) error{
	plan.KindRemoteExec: remoteExec,
	plan.KindFile:       transfer,
	plan.KindLocalExec:  localExec,
	plan.KindReboot:     rebootHost,
	plan.KindWait:       wait,
}

// try is what one try at a step is given.
type try struct {
	step   *plan.Step
	entry  *journal.Entry
	report *report.Reporter
	out    *output
	// changes gathers what a transfer changes, over all tries.
	changes *[]transport.Change
	// host is nil for a local step.
	host *host
	// These are as in [Work].
	failureGoesOn, successIsFinal bool
}

// Perform runs a step, and records its success.
func Perform(ctx context.Context, w Work) Result {
	w.Entry.Start(ctx)
	var changes []transport.Change
	result := tryOften(ctx, w, &changes)
	w.Entry.Settle(ctx)
	if result.Err != nil {
		return result
	}
	if w.Step.Kind == plan.KindFile {
		result.Files = count(changes)
	}
	w.Entry.Set(ctx, record.Done, transport.Boot{})
	result.Err = pause(ctx, w.Report, w.Step.PauseAfter, "pause_after")
	return result
}

func tryOften(ctx context.Context, w Work, changes *[]transport.Change) Result {
	if err := pause(ctx, w.Report, w.Step.PauseBefore, "pause_before"); err != nil {
		return Result{Err: err}
	}
	result := tryOnce(ctx, w, changes)
	for retry := 1; result.Err != nil; retry++ {
		if retry > w.Step.MaxRetries || ctx.Err() != nil || !failure.IsRepeatable(result.Err) {
			return result
		}
		w.Report.Notice(fmt.Sprintf("Failed (%s). Retry %d of %d in %s...", failure.Cause(result.Err), retry, w.Step.MaxRetries, w.Step.RetryDelay))
		if err := pause(ctx, w.Report, w.Step.RetryDelay, "retry_delay"); err != nil {
			return Result{Err: err, LastLines: result.LastLines}
		}
		result = tryOnce(ctx, w, changes)
	}
	return result
}

func pause(ctx context.Context, r *report.Reporter, d time.Duration, argument string) error {
	if d <= 0 {
		return nil
	}
	r.Waiting(fmt.Sprintf("pausing for %s (%s)", d, argument))
	defer r.Waiting("")
	return session.Sleep(ctx, d)
}

func tryOnce(ctx context.Context, w Work, changes *[]transport.Change) Result {
	perform, known := kinds[w.Step.Kind]
	if !known {
		return Result{Err: failure.Unrepeatable(&failure.Error{Cause: "unknown step", Plain: true,
			Detail: fmt.Sprintf("There is no provisioner of the kind %q.", w.Step.Kind)})}
	}
	untimed := ctx
	if w.Step.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.Step.Timeout, failure.Timeout(w.Step.Timeout))
		defer cancel()
	}
	t := try{
		step: w.Step, entry: w.Entry, report: w.Report, out: newOutput(w.Step, w.Secrets, w.Report), changes: changes,
		failureGoesOn: w.FailureGoesOn, successIsFinal: w.SuccessIsFinal,
	}
	if conn := w.Step.Connection; conn != nil {
		if w.Entry.HasMoved() {
			conn = w.Step.Reconnect
		}
		t.host = &host{session: w.Logins.Begin(ctx, conn), pass: w.Gate.NewPass(w.Report), reconnect: w.Step.Reconnect, report: w.Report, untimed: untimed}
		defer t.host.pass.Leave()
	} else {
		w.Logins.BeginLocal(ctx)
	}
	err := perform(ctx, t)
	if t.host != nil && w.FailureGoesOn && errors.As(err, new(failure.Timeout)) {
		t.host.seeOffLate(disconnectTimeout(w.Step))
	}
	if t.host != nil && t.host.session.State() < session.Unwatched {
		w.Entry.HostSettled()
	}
	if err != nil {
		t.out.showCaptured()
	}
	t.out.close()
	return Result{Err: err, LastLines: t.out.last(), Captured: t.out.kept}
}

// rebootStepGrace stands in for the disconnect_timeout that a reboot step lacks.
const rebootStepGrace = 15 * time.Second

func disconnectTimeout(step *plan.Step) time.Duration {
	if step.RemoteExec == nil {
		return rebootStepGrace
	}
	return step.RemoteExec.DisconnectTimeout
}

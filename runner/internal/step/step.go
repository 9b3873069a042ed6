// Package step carries out one step, of any kind, with its pauses and retries.
package step

import (
	"context"
	"fmt"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// Logins gives out an instance's sessions.
type Logins interface {
	// Begin returns the session for a step over conn.
	Begin(ctx context.Context, conn *plan.Connection) *session.Session
	// Redirect returns the session that goes on from s through a reconnect block.
	Redirect(s *session.Session, to *plan.Connection, timeout time.Duration) *session.Session
	// Rebooted is told that the host of s has rebooted.
	Rebooted(ctx context.Context, s *session.Session)
}

// Entry is a step's place in the run record.
type Entry interface {
	// Recorded returns what the record says of the step.
	Recorded() record.Step
	// Set records how far the step has got, and the boot that it is to leave.
	Set(ctx context.Context, state record.State, boot transport.Boot)
	// Withdraw marks the step as failed, if it is only under way.
	Withdraw(ctx context.Context)
	// Offer returns the records that a script may store by itself as it succeeds
	// or fails, each nil if there is no need.
	Offer(s *session.Session, state record.State, boot transport.Boot) (success, failure []byte)
}

// Work is a step, and what it may use.
type Work struct {
	// Step has nothing pending.
	Step    *plan.Step
	Logins  Logins
	Entry   Entry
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
	entry  Entry
	report *report.Reporter
	out    *output
	// host is nil for a local step.
	host *host
}

// Perform runs a step, and records its success.
func Perform(ctx context.Context, w Work) Result {
	if err := pause(ctx, w.Report, w.Step.PauseBefore, "pause_before"); err != nil {
		return Result{Err: err}
	}
	result := tryOnce(ctx, w)
	for retry := 1; result.Err != nil; retry++ {
		if retry > w.Step.MaxRetries || ctx.Err() != nil || !failure.IsRepeatable(result.Err) {
			return result
		}
		w.Report.Notice(fmt.Sprintf("Failed (%s). Retry %d of %d in %s...", failure.Cause(result.Err), retry, w.Step.MaxRetries, w.Step.RetryDelay))
		if err := pause(ctx, w.Report, w.Step.RetryDelay, "retry_delay"); err != nil {
			return Result{Err: err, LastLines: result.LastLines}
		}
		result = tryOnce(ctx, w)
	}
	w.Entry.Set(ctx, record.Done, transport.Boot{})
	result.Err = pause(ctx, w.Report, w.Step.PauseAfter, "pause_after")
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

func tryOnce(ctx context.Context, w Work) Result {
	perform, known := kinds[w.Step.Kind]
	if !known {
		return Result{Err: failure.Unrepeatable(&failure.Error{Cause: "unknown step", Plain: true,
			Detail: fmt.Sprintf("There is no provisioner of the kind %q.", w.Step.Kind)})}
	}
	if w.Step.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.Step.Timeout, failure.Timeout(w.Step.Timeout))
		defer cancel()
	}
	t := try{step: w.Step, entry: w.Entry, report: w.Report, out: newOutput(w.Step, w.Secrets, w.Report)}
	if conn := w.Step.Connection; conn != nil {
		t.host = &host{session: w.Logins.Begin(ctx, conn), logins: w.Logins, reconnect: w.Step.Reconnect, report: w.Report}
	}
	err := perform(ctx, t)
	t.out.close()
	return Result{Err: err, LastLines: t.out.last(), Captured: t.out.kept}
}

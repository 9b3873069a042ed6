package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// defaultRebootTimeout bounds the wait for a host that a step finds shutting down.
const defaultRebootTimeout = 10 * time.Minute

// step is one step of an instance while it runs.
type step struct {
	*instance
	*plan.Step
	index int
	// digest waits for the step's fingerprint.
	digest func() string
	// link is nil for a local step.
	link *session.Session
	// out belongs to the present try.
	out *output
}

// step runs step i and returns nil if the instance may go on.
func (in *instance) step(ctx context.Context, i int) *event.Failure {
	written := in.plan.Steps[i]
	in.report.enter(i, written)
	if ctx.Err() != nil {
		return in.report.failure(context.Cause(ctx), nil, false)
	}
	resolved, err := in.run.resolve(ctx, written)
	if err != nil {
		return in.report.failure(err, nil, false)
	}
	s := &step{instance: in, Step: resolved, index: i, digest: in.fingerprint(ctx, written)}
	defer s.digest()
	at := in.report.enter(i, resolved)
	if resolved.Disabled {
		in.run.sink(event.StepSkipped{Step: at, Reason: "enabled is false"})
		in.run.captures.forfeit(in.plan, written)
		s.record(ctx, record.Done, transport.Boot{})
		return nil
	}
	began := time.Now()
	in.run.sink(event.StepStarted{Step: at})
	if s.SuppressOutput {
		in.run.sink(event.OutputSuppressed{Step: at})
	}
	finished := event.StepFinished{Step: at}
	if err = s.perform(ctx); err != nil {
		in.run.captures.forfeit(in.plan, written)
		finished.Failure = in.report.failure(err, s.out.last(), s.SuppressOutput)
		finished.Continued = s.ContinueOnFailure && ctx.Err() == nil && !isBusy(err)
	}
	finished.Elapsed = time.Since(began)
	in.run.sink(finished)
	if finished.Continued {
		s.record(ctx, record.Failed, transport.Boot{})
		return nil
	}
	return finished.Failure
}

// fingerprint starts on a step's digest, which a large upload need not wait for.
func (in *instance) fingerprint(ctx context.Context, written *plan.Step) func() string {
	if !in.journal.active() {
		return func() string { return "" }
	}
	digest := sync.OnceValue(func() string {
		// A file that cannot be read fails the step too, so this digest is never matched.
		digest, _ := in.run.fingerprints.Step(ctx, written)
		return digest
	})
	if written.Kind == plan.KindFile {
		go digest()
	} else {
		digest()
	}
	return digest
}

func (s *step) entry(state record.State, boot transport.Boot) func(*record.Record) record.Step {
	return func(r *record.Record) record.Step {
		e := record.Step{Hash: r.Hash(s.digest()), State: state, Captures: r.Captures(s.plan, s.plan.Steps[s.index], s.run.captures.get)}
		if state == record.Started || state == record.Waiting {
			e.Boot = boot[:]
		}
		return e
	}
}

func (s *step) record(ctx context.Context, state record.State, boot transport.Boot) {
	s.journal.set(ctx, s.index, s.entry(state, boot))
}

// perform runs the step with its pauses and retries.
func (s *step) perform(ctx context.Context) error {
	if err := s.pause(ctx, s.PauseBefore, "pause_before"); err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := s.try(ctx)
		if err == nil {
			break
		}
		if try > s.MaxRetries || ctx.Err() != nil || errors.As(err, new(unrepeatable)) {
			return err
		}
		s.report.Notice(fmt.Sprintf("Failed (%s). Retry %d of %d in %s...", classify(err), try, s.MaxRetries, s.RetryDelay))
		if err := s.pause(ctx, s.RetryDelay, "retry_delay"); err != nil {
			return err
		}
	}
	s.record(ctx, record.Done, transport.Boot{})
	return s.pause(ctx, s.PauseAfter, "pause_after")
}

func (s *step) pause(ctx context.Context, d time.Duration, argument string) error {
	if d <= 0 {
		return nil
	}
	s.report.Waiting(fmt.Sprintf("pausing for %s (%s)", d, argument))
	defer s.report.Waiting("")
	return session.Sleep(ctx, d)
}

func (s *step) try(ctx context.Context) error {
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Timeout, timeoutError(s.Timeout))
		defer cancel()
	}
	s.out = s.newOutput()
	defer s.out.close()
	if s.Connection != nil {
		link := s.session(ctx, s.Connection)
		if s.link = link; !s.Connection.Reuse {
			if link.Used() {
				link.Renew()
			}
			defer link.Renew()
		}
	}
	switch s.Kind {
	case plan.KindRemoteExec:
		return s.remoteExec(ctx)
	case plan.KindFile:
		return s.transfer(ctx)
	case plan.KindLocalExec:
		return s.localExec(ctx)
	case plan.KindReboot:
		return s.reboot(ctx)
	default:
		return s.wait(ctx)
	}
}

func (s *step) newWatch(options plan.RebootOptions) *reboot.Watch {
	if options.Timeout == 0 {
		options.Timeout = defaultRebootTimeout
	}
	return &reboot.Watch{Session: s.link, Options: options, Report: s.report}
}

// despiteShutdown calls do, and again on the new boot of a host that it finds shutting down.
func (s *step) despiteShutdown(ctx context.Context, timeout time.Duration, do func() error) error {
	for range 5 {
		err := do()
		if !errors.Is(err, transport.ErrShuttingDown) {
			return err
		}
		s.report.Notice("The host is shutting down, so this step waits for its new boot.")
		watch := s.newWatch(plan.RebootOptions{Timeout: timeout})
		watch.Before = s.link.Boot()
		if err := watch.Await(ctx); err != nil {
			return err
		}
	}
	return &stepError{cause: "host keeps rebooting", plain: true, detail: "The host shut down five times in a row before the step could start."}
}

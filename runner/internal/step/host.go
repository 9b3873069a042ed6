package step

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/outcome"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// host is the machine that a step works on, through any reboots.
type host struct {
	session *session.Session
	pass    *reboot.Pass
	// reconnect is the step's reconnect block, or nil.
	reconnect *plan.Connection
	report    *report.Reporter
	// untimed is the step's context without its timeout.
	untimed context.Context
	// leaving follows the last reboot that the step may have set off, or is nil.
	leaving *reboot.Watch
}

func (h *host) newWatch(options plan.RebootOptions) *reboot.Watch {
	return reboot.NewWatch(h.session, options, h.report)
}

// despiteShutdown calls do, and again on the new boot of a host that it finds shutting down.
func (h *host) despiteShutdown(ctx context.Context, timeout time.Duration, do func() error) error {
	for range 5 {
		err := do()
		if !errors.Is(err, transport.ErrShuttingDown) {
			return err
		}
		h.report.Notice("The host is shutting down, so this step waits for its new boot.")
		watch := h.newWatch(plan.RebootOptions{Timeout: timeout})
		watch.BeginAt(h.session.Boot())
		if err := watch.Await(ctx); err != nil {
			return err
		}
	}
	return &failure.Error{Cause: "host keeps rebooting", Plain: true, Detail: "The host shut down five times in a row before the step could start."}
}

// afterwards is the connection that reaches the host once the step has had its effect.
func (h *host) afterwards() *plan.Connection { return cmp.Or(h.reconnect, h.session.Conn()) }

// redirect makes later logins use the reconnect block, if there is one.
func (h *host) redirect() {
	if h.reconnect != nil {
		h.session.Redirect(h.reconnect)
	}
}

// sendReboot asks for a reboot once it is this instance's turn.
func (h *host) sendReboot(ctx context.Context, watch *reboot.Watch) error {
	send, err := watch.TakeTurn(ctx, h.pass)
	if !send || err != nil {
		return err
	}
	h.leaving = watch
	return watch.Request(ctx, h.afterwards())
}

// seeOffLate keeps what follows a timed-out step off a boot that the step has told to end.
func (h *host) seeOffLate(grace time.Duration) {
	if h.leaving == nil {
		return
	}
	h.report.Notice("The step has timed out, and may have begun a reboot. Looking whether the host goes down...")
	seen, err := h.leaving.SeeOff(h.untimed, grace)
	if err == nil && hostAfter(seen) == outcome.GoingDown {
		h.session.Leave(session.Rebooting, h.leaving.Timeout())
	}
}

func (h *host) awaitBoot(ctx context.Context, watch *reboot.Watch) error {
	h.redirect()
	return watch.Await(ctx)
}

func (h *host) logInAfresh(ctx context.Context, timeout time.Duration) error {
	_ = h.session.Close(ctx)
	_, err := h.session.Host(ctx, session.Need{Timeout: timeout})
	return err
}

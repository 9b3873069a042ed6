package step

import (
	"context"
	"fmt"

	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/outcome"
	"tfprov/runner/internal/session"
)

// tell gives the user a notice or a warning, once.
func (a *aftermath) tell(reason outcome.Reason) {
	if reason == a.said {
		return
	}
	a.said = reason
	switch reason {
	case outcome.LossMayHideWork:
		a.report.Notice("Connection lost. The script may still be at work, so tfprov waits and sends no reboot.")
	case outcome.LossExpected:
		a.report.Notice("Connection lost, as expected.")
	case outcome.LossAllowed:
		a.report.Notice("The script ended without an exit status, which allow_missing_exit_status allows.")
	case outcome.NoDisconnect:
		a.report.Notice(fmt.Sprintf("The host did not disconnect within %s. Going on.", a.args.DisconnectTimeout))
	case outcome.RebootedInLastRun:
		a.report.Notice("The script rebooted the host in the last run. Resuming at the wait.")
	case outcome.CutShort:
		a.report.Warn("The host rebooted before the script reported its exit status, so the end of the script may not have run.")
	case outcome.LeftRunning:
		a.report.Warn("The script lost its connection and is still running on the host. To wait for its end and learn its exit status, set resumable = true.")
	case outcome.StartUnknown:
		a.report.Warn("The connection was lost before the script reported its start, so it may not have run at all.")
	case outcome.StatusUntrusted:
		a.report.Warn(fmt.Sprintf("The script exited with status %d after it had lost its terminal, where whatever prints fails. "+
			"For a status that can be trusted, set resumable = true.", a.exit.Code))
	}
}

// fail returns the script's failure.
func (a *aftermath) fail(ctx context.Context, reason outcome.Reason) error {
	switch reason {
	case outcome.LossNotAllowed:
		a.host.session.Leave(session.Unwatched, 0)
		return failure.Unrepeatable(&failure.Error{Cause: "connection lost", Plain: true, Detail: fmt.Sprintf(
			"The script ended without an exit status, so its outcome is unknown and it may still be running: %s.\n\n"+
				"If it reboots the host, set reboot = true. If it drops the connection on purpose, set expect_disconnect = true or "+
				"allow_missing_exit_status = true. To ride out a bad link, set resumable = true.", a.loss.Err)})
	case outcome.HostStayedAway:
		return failure.Unrepeatable(&failure.Error{Cause: "host did not come back", Plain: true, Detail: "The connection was lost: " + a.loss.Err.Error()})
	}
	a.entry.Withdraw(ctx)
	if a.path != "" {
		return failure.Exit(`error executing "`+a.path+`"`, a.exit)
	}
	exited := failure.Exit("error executing the inline script", a.exit)
	exited.Plain = true
	return exited
}

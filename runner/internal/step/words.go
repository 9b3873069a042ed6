package step

import (
	"context"
	"fmt"

	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/outcome"
	"tfprov/runner/internal/session"
)

// notRecorded returns a sentence with a space in front, or nothing where no record is kept.
func (a *aftermath) notRecorded() string {
	if !a.entry.IsKept() {
		return ""
	}
	return " Its step is not recorded as done."
}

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
	case outcome.FailedButMayReboot:
		a.report.Notice("The script has failed, but has a reboot line. Looking whether the host goes down...")
	default:
		if warning := a.warning(reason); warning != "" {
			a.report.Warn(warning)
		}
	}
}

// warning is empty for a reason that is none.
func (a *aftermath) warning(reason outcome.Reason) string {
	const cutShort = "The host rebooted before the script reported its exit status, so the end of the script may not have run."
	switch reason {
	case outcome.CutShort:
		return cutShort
	case outcome.CutShortUnasked:
		return cutShort + a.notRecorded() + " If the script reboots the host by itself, say so with expect_disconnect = true."
	case outcome.RebootLeftScheduled:
		return "The script has scheduled a reboot for later, and what follows runs before it. To wait for it, set expect_disconnect = true."
	case outcome.WasKilled:
		return fmt.Sprintf("The script lost its connection and was killed (status %d), although the host has not rebooted. "+
			"The end of the script may not have run.", a.exit.Code)
	case outcome.LeftNoStatus:
		return "The script was killed and left no exit status, although the host has not rebooted. The end of the script may not have run."
	case outcome.LeftRunning:
		return "The script lost its connection and is still running on the host." + a.notRecorded() +
			" To wait for its end and learn its exit status, set resumable = true."
	case outcome.StartUnknown:
		return "The connection was lost before the script reported its start, so it may not have run at all." + a.notRecorded()
	case outcome.StatusUntrusted:
		return fmt.Sprintf("The script exited with status %d after it had lost its terminal, where whatever prints fails.%s "+
			"For a status that can be trusted, set resumable = true.", a.exit.Code, a.notRecorded())
	default:
		return ""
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
	case outcome.NeverRebooted:
		return failure.Unrepeatable(&failure.Error{Cause: "host did not reboot", Plain: true, Detail: fmt.Sprintf(
			"The host did not reboot: after %s, the script that lost its connection is still running on the old boot. "+
				"Raise reboot_timeout, or set resumable = true to follow the script to its end.", a.watch.Timeout())})
	case outcome.CutShortUnasked, outcome.LeftRunning, outcome.StartUnknown, outcome.StatusUntrusted:
		return failure.Unrepeatable(&failure.Error{Cause: "script not seen to succeed", Plain: true, Detail: a.warning(reason)})
	case outcome.WasHungUp:
		a.entry.Withdraw(ctx)
		return &failure.Error{Cause: "script was hung up on", Plain: true, Detail: "The script lost its connection and was ended by a hang-up " +
			"(status 129), although the host has not rebooted, so it did not run to its end. To run it detached, set resumable = true."}
	}
	a.entry.Withdraw(ctx)
	if a.path != "" {
		return failure.Exit(`error executing "`+a.path+`"`, a.exit)
	}
	exited := failure.Exit("error executing the inline script", a.exit)
	exited.Plain = true
	return exited
}

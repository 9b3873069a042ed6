package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/reboot"
	"tfprov/runner/internal/record"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

// The Windows exit codes for "restart needed" and "restart begun".
const (
	restartNeeded = 3010
	restartBegun  = 1641
)

// signalGrace is how long a shutdown may take to show after it has killed a script.
const signalGrace = time.Second

const rebootedMidway = "The host rebooted before the script reported its exit status, so the end of the script may not have run."

var powersOff = regexp.MustCompile(`(?im)\b(poweroff|halt|Stop-Computer)\b|\bshutdown(\.exe)?\s+(.*\s)?(-[hP]|/[sp])\b`)

// afterSuccess does what the step's arguments ask for after a valid exit code.
func (x *script) afterSuccess(ctx context.Context, code int) error {
	wanted := x.last && x.Reboot != plan.RebootNever && !*x.rebooted
	if !wanted && !x.tolerant() {
		return nil
	}
	if x.last {
		x.record(ctx, record.Waiting, x.watch.Before)
	}
	var err error
	switch {
	case wanted:
		err = x.rebootOnce(ctx, code)
	case x.reboots || x.ExpectDisconnect && x.last:
		err = x.settle(ctx, reboot.Aftermath{Grace: x.DisconnectTimeout, Likely: x.reboots})
	default:
		err = x.settleIfThere(ctx, reboot.Aftermath{})
	}
	if err != nil {
		return unrepeatable{err}
	}
	return nil
}

// rebootOnce reboots the host, unless the script has.
func (x *script) rebootOnce(ctx context.Context, code int) error {
	defer x.link.Hold()()
	windows := x.Connection.Platform == plan.Windows
	var aftermath reboot.Aftermath
	if x.reboots || x.ExpectDisconnect || windows && code == restartBegun {
		aftermath = reboot.Aftermath{Grace: x.DisconnectTimeout, Likely: x.reboots || code == restartBegun}
	}
	if x.Reconnect != nil && aftermath.Likely {
		x.redirect(x.watch)
	}
	found, err := x.watch.Observe(ctx, aftermath)
	if err != nil {
		return err
	}
	if !found.Leaving {
		if x.Reboot == plan.RebootIfRequired && (!windows || code != restartNeeded && code != restartBegun) {
			if required, err := x.rebootRequired(ctx); err != nil || !required {
				return err
			}
		}
		if err := x.watch.Request(ctx, x.afterwards()); err != nil {
			return err
		}
	}
	return x.await(ctx)
}

func (x *script) await(ctx context.Context) error {
	err := x.awaitBoot(ctx, x.watch)
	*x.rebooted = *x.rebooted || err == nil
	return err
}

// rebootToContinue reboots the host for one of reboot_exit_codes.
func (x *script) rebootToContinue(ctx context.Context, exit transport.Exited, reboots int) error {
	defer x.link.Hold()()
	x.journal.unset(ctx, x.index)
	if reboots >= x.MaxReboots {
		return &stepError{cause: "too many reboots", plain: true, detail: fmt.Sprintf(
			"The script still exits with status %d after %d reboots. If it needs more, raise max_reboots.", exit.Code, reboots)}
	}
	x.report.Notice(fmt.Sprintf("Exit status %d asks for a reboot (%d of at most %d), after which the script runs again.", exit.Code, reboots+1, x.MaxReboots))
	found, err := x.watch.Observe(ctx, reboot.Aftermath{})
	if err == nil && !found.Leaving {
		err = x.watch.Request(ctx, x.afterwards())
	}
	if err != nil {
		return err
	}
	return x.awaitBoot(ctx, x.watch)
}

// settle waits out whatever the script did to the host, which must come back.
func (x *script) settle(ctx context.Context, aftermath reboot.Aftermath) error {
	x.redirect(x.watch)
	found, err := x.watch.Observe(ctx, aftermath)
	switch {
	case err != nil:
		return err
	case found.Leaving:
		return x.await(ctx)
	case found.Running:
		x.report.Warn("The script lost its connection and is still running on the host. To wait for its end and learn its exit status, set resumable = true.")
	case aftermath.Grace > 0 && !found.Dropped:
		x.report.Notice(fmt.Sprintf("The host did not disconnect within %s. Going on.", aftermath.Grace))
	}
	if x.link.Renew(); x.ExpectDisconnect && !found.Dropped || x.Reconnect != nil {
		_, err = x.link.HostWithin(ctx, x.watch.Options.Timeout)
	}
	return err
}

// settleIfThere is settle for allow_missing_exit_status, under which a host may
// stay away. The next step, if there is one, waits for it.
func (x *script) settleIfThere(ctx context.Context, aftermath reboot.Aftermath) error {
	if x.Reconnect != nil {
		return x.settle(ctx, aftermath)
	}
	if x.link.Current() != nil {
		_, _ = x.link.Status(ctx)
	}
	if x.link.Current() == nil || aftermath.Lost != nil {
		x.link.ExpectReboot(true)
	}
	_, err := x.link.Knock(ctx, knockTimeout)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil || powersOff.Match(x.text) {
		x.link.Away(x.watch.Options.Timeout)
		x.link.Renew()
		return nil
	}
	return x.settle(ctx, aftermath)
}

// afterLoss decides about a script whose exit status is unknown.
func (x *script) afterLoss(ctx context.Context, lost transport.Lost, sent *transport.Script) error {
	var err error
	switch aftermath := (reboot.Aftermath{Grace: x.DisconnectTimeout, Likely: x.reboots, Lost: sent}); {
	case !x.tolerant():
		x.link.ExpectReboot(true)
		err = &stepError{cause: "connection lost", plain: true, detail: fmt.Sprintf(
			"The script ended without an exit status, so its outcome is unknown and it may still be running: %s.\n\n"+
				"If it reboots the host, set reboot = true. If it drops the connection on purpose, set expect_disconnect = true or "+
				"allow_missing_exit_status = true. To ride out a bad link, set resumable = true.", lost.Err)}
	case errors.As(lost.Err, new(*session.LoginError)):
		// The wait for the host has been spent already.
		err = &stepError{cause: "host did not come back", plain: true, detail: "The connection was lost: " + lost.Err.Error()}
	case x.Reboot == plan.RebootAlways:
		x.report.Notice("Connection lost. The script may still be at work, so tfprov waits and sends no reboot.")
		if err = x.await(ctx); err == nil {
			x.report.Warn(rebootedMidway)
		} else if ctx.Err() == nil && x.link.Current() != nil && !x.link.Boot().Differs(x.watch.Before) {
			x.journal.unset(ctx, x.index)
		}
	case x.ExpectDisconnect || x.reboots:
		x.report.Notice("Connection lost, as expected.")
		err = x.settle(ctx, aftermath)
	default:
		x.report.Notice("The script ended without an exit status, which allow_missing_exit_status allows.")
		err = x.settleIfThere(ctx, aftermath)
	}
	if err == nil {
		return x.judgeLost(ctx, lost, sent)
	}
	if ctx.Err() != nil && sent != nil && x.link.Current() != nil {
		_ = x.link.Kill(ctx, sent)
	}
	return unrepeatable{err}
}

// judgeLost takes in what the wait has found out about a script whose loss is allowed.
func (x *script) judgeLost(ctx context.Context, lost transport.Lost, sent *transport.Script) error {
	if sent == nil {
		return nil
	}
	exit := sent.Trail.Exit
	switch {
	case !lost.Started && sent.Trail.Process == "":
		x.report.Warn("The connection was lost before the script reported its start, so it may not have run at all.")
	case exit == nil || slices.Contains(x.ValidExitCodes, exit.Code) || reboot.Killed(x.Connection.Platform, exit.Code):
	case sent.Trail.Blind:
		x.report.Warn(fmt.Sprintf("The script exited with status %d after it had lost its terminal, where whatever prints fails. "+
			"For a status that can be trusted, set resumable = true.", exit.Code))
	default:
		x.journal.unset(ctx, x.index)
		return exitError(x.describe(), *exit)
	}
	return nil
}

// afterFailure fails the step, unless a shutdown is what killed the script.
func (x *script) afterFailure(ctx context.Context, exit transport.Exited) error {
	if reboot.Killed(x.Connection.Platform, exit.Code) {
		shutdown, err := x.killedByShutdown(ctx)
		if err != nil {
			return unrepeatable{err}
		}
		if shutdown {
			return x.afterLoss(ctx, transport.Lost{Started: true, Err: transport.ErrShuttingDown}, nil)
		}
	}
	x.link.ExpectReboot(false)
	x.journal.unset(ctx, x.index)
	failure := exitError(x.describe(), exit)
	failure.plain = x.path == ""
	return failure
}

func (x *script) killedByShutdown(ctx context.Context) (bool, error) {
	if !x.tolerant() {
		// The step fails either way, so the answer is not worth a wait.
		if x.link.Current() == nil {
			return false, nil
		}
		status, err := x.link.Status(ctx)
		return err != nil && !errors.Is(err, session.ErrSilent) || status.Phase == transport.Stopping, nil
	}
	aftermath := reboot.Aftermath{Grace: signalGrace, Likely: x.reboots}
	if x.reboots {
		aftermath.Grace = x.DisconnectTimeout
		x.redirect(x.watch)
	}
	found, err := x.watch.Observe(ctx, aftermath)
	return found.Leaving && !found.Later, err
}

// resume takes up the wait of a run that ended after this script was sent. It
// reports false if the step must run from its start.
func (x *script) resume(ctx context.Context) (bool, error) {
	entry := x.journal.entry(x.index)
	if entry.State != record.Started && entry.State != record.Waiting {
		return false, nil
	}
	x.watch.Before = entry.BootBefore()
	if entry.State == record.Waiting {
		x.report.Notice("The script succeeded in the last run. Resuming at the wait.")
		return true, x.afterSuccess(ctx, 0)
	}
	found, err := x.watch.Observe(ctx, reboot.Aftermath{})
	if err != nil || !found.Leaving || found.Later {
		return false, err
	}
	x.report.Notice("The script rebooted the host in the last run. Resuming at the wait.")
	if err := x.await(ctx); err != nil {
		return true, unrepeatable{err}
	}
	x.report.Warn(rebootedMidway)
	return true, nil
}

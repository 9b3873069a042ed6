package outcome

import (
	"slices"

	"tfprov/hclspec/plan"
)

// Decide returns the next action. Unless that ends the script's turn, the
// caller carries it out, adds what it finds, and asks again.
func Decide(s Script, ending Ending, found Findings) Action {
	next := byEnding(s, ending, found)
	if s.SuccessIsFinal && isInDoubt(s, next, found) {
		next = Action{Do: Fail, Because: next.Because}
	}
	if next.Do == Fail && s.seesOffFailure() && ending != LostWithHost {
		return seeOffFailure(next, found)
	}
	return next
}

// isInDoubt reports whether an action is a success that only another run of the script could make good.
func isInDoubt(s Script, next Action, found Findings) bool {
	rebootedAsMeant := s.rebootsItself() && found.Host == Rebooted
	return next.Do == Succeed && next.Proof == Unprovable && !rebootedAsMeant
}

// seeOffFailure keeps what may follow a failed script off the old boot.
func seeOffFailure(failure Action, found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: SeeOff, Because: FailedButMayReboot}
	case GoingDown:
		failure.Login = HostRebooting
	}
	return failure
}

func byEnding(s Script, ending Ending, found Findings) Action {
	switch ending {
	case Succeeded, NeedsRestart, BeganRestart:
		return afterSuccess(s, ending, found)
	case AsksForRepeat:
		return rebootAndRepeat(found)
	case Signalled:
		return afterSignal(s, found)
	case Lost:
		return afterLoss(s, found)
	case LostWithHost:
		if s.AllowsLoss() {
			return Action{Do: Fail, Because: HostStayedAway}
		}
		return Action{Do: Fail, Because: LossNotAllowed}
	case SentByLastRun:
		return afterLastRun(found)
	default:
		return Action{Do: Fail, Because: BadStatus}
	}
}

func afterSuccess(s Script, ending Ending, found Findings) Action {
	switch {
	case s.Last && s.Reboot != plan.RebootNever && !s.RebootedEarlier:
		return rebootOnce(s, ending, found)
	case !s.AllowsLoss() && s.RebootLine:
		return seeOff(s, found)
	case !s.AllowsLoss():
		return Action{Do: Succeed}
	case s.RebootLine || s.ExpectDisconnect && s.Last:
		return settle(s, DisconnectTimeout, found)
	default:
		return settleIfThere(s, NoGrace, found)
	}
}

// rebootOnce reboots the host, unless the script has.
func rebootOnce(s Script, ending Ending, found Findings) Action {
	switch found.Host {
	case Unwatched:
		likely := s.RebootLine || ending == BeganRestart
		watch := Action{Do: Watch, RebootLikely: likely, Reconnect: likely}
		if likely || s.ExpectDisconnect {
			watch.Grace = DisconnectTimeout
		}
		return watch
	case Scheduled, GoingDown:
		return Action{Do: Await}
	case Rebooted:
		return Action{Do: Succeed}
	}
	switch {
	case s.Reboot == plan.RebootAlways || ending != Succeeded || found.RebootRequired == Yes:
		return Action{Do: Reboot}
	case found.RebootRequired == NotAsked:
		return Action{Do: AskIfRequired}
	default:
		return Action{Do: Succeed}
	}
}

// seeOff keeps what follows off the old boot, for a step that has no argument for that.
func seeOff(s Script, found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: SeeOff}
	case GoingDown:
		if s.Last {
			return Action{Do: Succeed, Login: HostRebooting}
		}
		return Action{Do: Await}
	case Rebooted:
		return Action{Do: Succeed}
	case Scheduled:
		return Action{Do: Succeed, Because: RebootLeftScheduled}
	default:
		return Action{Do: Succeed, Because: NoDisconnect}
	}
}

func rebootAndRepeat(found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: Watch}
	case Scheduled, GoingDown:
		return Action{Do: Await}
	case Rebooted:
		return Action{Do: Repeat}
	default:
		return Action{Do: Reboot}
	}
}

// settle waits out whatever the script did to the host, which must come back.
func settle(s Script, grace Grace, found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: Watch, Grace: grace, RebootLikely: s.RebootLine, Reconnect: true}
	case Scheduled, GoingDown:
		return Action{Do: Await}
	case Rebooted:
		return Action{Do: Succeed}
	}
	next := Action{Do: Succeed, Login: Renew}
	linkHeld := found.Host == Stayed
	if found.LoggedIn {
		next.Login = Keep
	} else if s.Last && (s.Reconnect || s.ExpectDisconnect && linkHeld) {
		next = Action{Do: LogIn}
	}
	if linkHeld && grace != NoGrace {
		next.Because = NoDisconnect
	}
	return next
}

// settleIfThere is settle for a host that may stay away.
func settleIfThere(s Script, grace Grace, found Findings) Action {
	switch {
	case s.Reconnect:
		return settle(s, grace, found)
	case found.Reachable == NotAsked:
		return Action{Do: TryLogin}
	case found.Reachable == No || s.PowersOff:
		return Action{Do: Succeed, Login: HostAway}
	default:
		return settle(s, grace, found)
	}
}

// afterSignal fails the script, unless a shutdown is what killed it.
func afterSignal(s Script, found Findings) Action {
	switch {
	case found.Host == GoingDown || found.Host == Rebooted:
		return afterLoss(s, found)
	case found.Host != Unwatched, !s.AllowsLoss() && s.seesOffFailure():
		return Action{Do: Fail, Because: BadStatus}
	case !s.AllowsLoss():
		// It fails either way, so the answer is not worth a wait.
		return Action{Do: Glance}
	case s.RebootLine:
		return Action{Do: Watch, Grace: DisconnectTimeout, RebootLikely: true, Reconnect: true}
	default:
		return Action{Do: Watch, Grace: SignalGrace}
	}
}

func afterLoss(s Script, found Findings) Action {
	var next Action
	var notice Reason
	switch {
	case !s.AllowsLoss():
		return Action{Do: Fail, Because: LossNotAllowed}
	case s.Reboot == plan.RebootAlways:
		return lossBeforeReboot(s, found)
	case s.Reboot == plan.RebootIfRequired && found.Fate == Finished && (found.Host.IsSameBoot() || found.RebootRequired == Yes):
		return afterSuccess(s, Succeeded, found)
	case s.ExpectDisconnect || s.RebootLine:
		next, notice = settle(s, DisconnectTimeout, found), LossExpected
	case s.PowersOff && !s.Reconnect:
		next, notice = seeOffForGood(found), LossAllowed
	default:
		next, notice = settleIfThere(s, DisconnectTimeout, found), LossAllowed
	}
	switch {
	case next.Do != Succeed:
		next.Because = notice
		return next
	case next.Login == HostAway && s.PowersOff:
		return next
	case next.Login == HostAway:
		next.Proof = NeedsEndOrReboot
		return next
	case found.Host == Rebooted && slices.Contains([]Fate{NoStatus, HungUp, Killed}, found.Fate):
		// That is what a reboot does to a script.
		return next
	default:
		return byFate(next, found.Fate)
	}
}

// seeOffForGood gives a lost script time to get as far as powering its host off.
func seeOffForGood(found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: SeeOff}
	case GoingDown, Scheduled:
		return Action{Do: Succeed, Login: HostAway}
	default:
		return Action{Do: Succeed, Login: Renew}
	}
}

// lossBeforeReboot sends no reboot under a script that may still be at work.
func lossBeforeReboot(s Script, found Findings) Action {
	sameBoot := found.Host.IsSameBoot()
	switch {
	case found.Host == Unwatched:
		return Action{Do: Watch, Because: LossMayHideWork, Grace: DisconnectTimeout, RebootLikely: true, Reconnect: true}
	case found.Fate == Finished:
		return afterSuccess(s, Succeeded, found)
	case found.Fate == FailedUnseen:
		return Action{Do: Fail, Because: BadStatus}
	case sameBoot && found.Fate == HungUp:
		return Action{Do: Fail, Because: WasHungUp}
	case sameBoot && found.Fate == StillRunning:
		return Action{Do: Fail, Because: NeverRebooted}
	case found.Host != Rebooted:
		return Action{Do: Await, Because: LossMayHideWork}
	case found.Fate == MaybeNeverRan:
		return byFate(Action{Do: Succeed}, found.Fate)
	case s.ExpectDisconnect:
		return Action{Do: Succeed}
	case s.RebootLine:
		return Action{Do: Succeed, Because: CutShort}
	default:
		return Action{Do: Succeed, Because: CutShortUnasked, Proof: Unprovable}
	}
}

// byFate corrects the success of a lost script by what the host has told of it.
func byFate(success Action, fate Fate) Action {
	switch fate {
	case FailedUnseen:
		return Action{Do: Fail, Because: BadStatus}
	case HungUp:
		return Action{Do: Fail, Because: WasHungUp}
	case Killed:
		success.Because = WasKilled
	case NoStatus:
		success.Because = LeftNoStatus
	case FailedWithoutTerminal:
		success.Because, success.Proof = StatusUntrusted, Unprovable
	case MaybeNeverRan:
		success.Because, success.Proof = StartUnknown, Unprovable
	case StillRunning:
		success.Because, success.Proof = LeftRunning, Unprovable
	}
	return success
}

// afterLastRun takes up the wait if the script got as far as its reboot.
func afterLastRun(found Findings) Action {
	switch found.Host {
	case Unwatched:
		return Action{Do: Watch}
	case GoingDown:
		return Action{Do: Await, Because: RebootedInLastRun}
	case Rebooted:
		return Action{Do: Succeed, Because: CutShort}
	default:
		return Action{Do: Repeat}
	}
}

// Package outcome decides what follows a script. [Decide] is the table of
// docs/reboots.md as a pure function: it touches no host, and asks for what it
// needs to know by returning an action that finds it out.
package outcome

import "tfprov/hclspec/plan"

// Script is what is known of a script before it runs.
type Script struct {
	// These are its step's arguments.
	AllowMissingExitStatus bool
	ExpectDisconnect       bool
	Reboot                 plan.RebootMode
	Reconnect              bool
	// FailureGoesOn is set if another step may follow although this one fails.
	FailureGoesOn bool
	// SuccessIsFinal is set if no later run would repeat it after a success.
	SuccessIsFinal bool

	// RebootLine and PowersOff say what its text does.
	RebootLine, PowersOff bool
	// Last is set for the last script of a step.
	Last bool
	// RebootedEarlier is set if an earlier script of the step has rebooted the host.
	RebootedEarlier bool
}

// AllowsLoss reports whether the script may lose its connection.
func (s Script) AllowsLoss() bool {
	return s.AllowMissingExitStatus || s.ExpectDisconnect || s.Reboot == plan.RebootAlways
}

// MayWait reports whether anything may follow the script's success.
func (s Script) MayWait() bool { return s.AllowsLoss() || s.Reboot != plan.RebootNever || s.RebootLine }

// OnlySeesOff reports whether nothing but [SeeOff] follows the script's success.
func (s Script) OnlySeesOff() bool {
	return s.Last && s.RebootLine && !s.AllowsLoss() && s.Reboot == plan.RebootNever
}

// seesOffFailure reports whether a failure may leave a reboot under way, which the next step would run into.
func (s Script) seesOffFailure() bool { return s.RebootLine && s.FailureGoesOn }

// rebootsItself reports whether a new boot shows that the script got as far as was meant.
func (s Script) rebootsItself() bool { return s.RebootLine || s.ExpectDisconnect }

// Ending is how a script ended, as far as its own connection showed.
type Ending int

// The endings.
const (
	// Succeeded is one of valid_exit_codes.
	Succeeded Ending = iota
	// NeedsRestart and BeganRestart are the valid statuses 3010 and 1641 on Windows.
	NeedsRestart
	BeganRestart
	// AsksForRepeat is one of reboot_exit_codes.
	AsksForRepeat
	// Signalled is death by HUP, KILL or TERM, which a shutdown would cause too.
	Signalled
	// Failed is any other status.
	Failed
	// Lost means that no status came.
	Lost
	// LostWithHost is Lost, after which the host was waited for in vain.
	LostWithHost
	// SentByLastRun is a script with a reboot line whose run ended under it.
	SentByLastRun
)

// IsSuccess reports whether the script exited with a valid status.
func (e Ending) IsSuccess() bool { return e <= BeganRestart }

// Findings is what actions have found out since the script ended.
type Findings struct {
	Host Host
	Fate Fate
	// Reachable answers [TryLogin], and RebootRequired answers [AskIfRequired].
	Reachable, RebootRequired Answer
	// LoggedIn is set by [LogIn].
	LoggedIn bool
}

// Host is what has become of the host.
type Host int

// The findings about a host.
const (
	Unwatched Host = iota
	// Stayed means that it is on the same boot, and the link held.
	Stayed
	// Dropped means that it is on the same boot, although the link broke.
	Dropped
	// Scheduled means that it has a reboot scheduled, within reboot_timeout for a [Watch].
	Scheduled
	// GoingDown means that it is shutting down, or has left its boot.
	GoingDown
	// Rebooted means that its new boot is ready.
	Rebooted
)

// IsSameBoot reports whether the host was seen to stay on its boot.
func (h Host) IsSameBoot() bool { return h == Stayed || h == Dropped }

// Fate is what has become of a lost script.
type Fate int

// The fates.
const (
	// NoStatus means that it started, and that no status was found.
	NoStatus Fate = iota
	// MaybeNeverRan means that not even its start is known.
	MaybeNeverRan
	StillRunning
	// Finished and FailedUnseen are a valid status and any other.
	Finished
	FailedUnseen
	// FailedWithoutTerminal is FailedUnseen after its writes had begun to fail.
	FailedWithoutTerminal
	// HungUp is death by HUP, and Killed death by TERM or KILL.
	HungUp
	Killed
)

// Answer is the answer to a question that may not have been asked.
type Answer int

// The answers.
const (
	NotAsked Answer = iota
	Yes
	No
)

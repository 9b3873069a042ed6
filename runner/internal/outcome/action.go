package outcome

// Action is what to do next.
type Action struct {
	Do Verb
	// Because is what to tell the user, once, or why the script fails.
	Because Reason
	// Grace is how long a [Watch] looks for a sign.
	Grace Grace
	// RebootLikely makes a [Watch] go on after a drop, since the old boot may take logins again.
	RebootLikely bool
	// Reconnect makes the logins of a [Watch] use the reconnect block.
	Reconnect bool
	// Login is what [Succeed] or [Fail] leaves to the next step.
	Login Login
	// Proof is what the record needs before it calls a success done.
	Proof Proof
}

// Verb is the kind of an action.
type Verb int

// The verbs that add to the [Findings].
const (
	// Glance asks the present login, if there is one, whether the host is going down.
	Glance Verb = iota
	// TryLogin makes one attempt to reach the host.
	TryLogin
	// SeeOff looks for the host going down. The host need not come back.
	SeeOff
	// Watch looks for a reboot and for the fate of a lost script. The host must come back.
	Watch
	// AskIfRequired asks the host whether it needs a reboot.
	AskIfRequired
	// Reboot sends a reboot.
	Reboot
	// Await waits for the new boot, and sends nothing.
	Await
	// LogIn proves that the host takes a new login.
	LogIn

	// Succeed, Fail and Repeat end the script's turn.
	Succeed
	Fail
	Repeat
)

// Ends reports whether no action follows one with this verb.
func (v Verb) Ends() bool { return v >= Succeed }

// Grace is a length of time that the executor knows.
type Grace int

// The graces.
const (
	NoGrace Grace = iota
	// SignalGrace is how long a shutdown may take to show after it has killed a script.
	SignalGrace
	DisconnectTimeout
)

// Login is the state in which a script leaves its login.
type Login int

// The states of a login.
const (
	Keep Login = iota
	// Renew makes the next step log in afresh.
	Renew
	// HostAway makes the next step wait for the host as for a reboot.
	HostAway
	// HostRebooting is HostAway for a host that is expected back.
	HostRebooting
)

// Proof is what a success lacks before it may be skipped as done.
type Proof int

// The proofs.
const (
	// Proved means that it lacks nothing.
	Proved Proof = iota
	// NeedsEndOrReboot is met if the next login finds the script finished, or a new boot.
	NeedsEndOrReboot
	// Unprovable is never met.
	Unprovable
)

// Reason explains an action. The executor has the words.
type Reason int

// The reasons.
const (
	NoReason Reason = iota

	// These are notices.
	LossMayHideWork
	LossExpected
	LossAllowed
	NoDisconnect
	RebootedInLastRun
	FailedButMayReboot

	// These are warnings. Under [Script.SuccessIsFinal], some are failures.
	CutShort
	CutShortUnasked
	RebootLeftScheduled
	WasKilled
	LeftNoStatus
	LeftRunning
	StartUnknown
	StatusUntrusted

	// These are failures.
	BadStatus
	LossNotAllowed
	HostStayedAway
	WasHungUp
	NeverRebooted
)

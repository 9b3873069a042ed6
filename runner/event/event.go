// Package event lists what the runner reports. Views choose the words.
//
// All text in an event is already masked. Text that came from a host may
// still hold control characters.
package event

import (
	"time"

	"tfprov/hclspec/plan"
)

// Sink receives events. It is called from many goroutines, in order for any
// one instance, and may block to slow a host's output down.
type Sink func(Event)

// Event is one of the types in this package.
type Event interface{ event() }

// Step says where an event happened.
type Step struct {
	Address string
	// Number counts the instance's steps from 1. It is 0, and the fields
	// below are empty, for what happens outside any step.
	Number int
	Kind   plan.Kind
	Name   string
	Source plan.Source
}

// RunStarted is the first event.
type RunStarted struct {
	Instances int
	Destroy   bool
	// Command is set if each instance runs one command, and has no steps.
	Command bool
}

// BatchStarted opens a batch of a target that has serial set.
type BatchStarted struct {
	Target             string
	Number, Of, Length int
}

// InstanceStarted is sent when an instance gets its turn.
type InstanceStarted struct{ Address string }

// Result is how an instance ended.
type Result string

// The results.
const (
	Provisioned Result = "provisioned"
	Unchanged   Result = "unchanged"
	Failed      Result = "failed"
	Skipped     Result = "skipped"
	// Recorded means that the instance was marked as done, and no step ran.
	Recorded Result = "recorded"
	// Succeeded is for a command what Provisioned is for steps.
	Succeeded Result = "succeeded"
)

// InstanceFinished is sent once for every instance, even one that never started.
type InstanceFinished struct {
	Address string
	Result  Result
	Elapsed time.Duration
	// Reason says why an instance was skipped.
	Reason string
	// Failure is set if Result is Failed.
	Failure *Failure
}

// Failure describes why a step or an instance failed.
type Failure struct {
	Step Step
	// Cause is a short phrase without host names, the same for all instances
	// that failed in the same way, such as "exit status 3".
	Cause string
	// Detail is the whole explanation, perhaps of several paragraphs.
	Detail string
	// LastLines is the end of the step's output.
	LastLines []string
	// Plain is set if Detail holds none of the step's arguments or output.
	Plain bool
	// Lacks is set if the cause is a value whose step was skipped.
	Lacks *SkippedCapture
}

// SkippedCapture is a value that is needed from a step that the run skips.
type SkippedCapture struct {
	Name string
	// Conditional is set if that step has once or on_change.
	Conditional bool
}

// StepStarted is sent before a step's first try.
type StepStarted struct{ Step Step }

// StepSkipped is sent in place of StepStarted.
type StepSkipped struct {
	Step   Step
	Reason string
}

// StepFinished closes a StepStarted.
type StepFinished struct {
	Step    Step
	Elapsed time.Duration
	// Failure is nil on success.
	Failure *Failure
	// Continued is set when on_failure lets the instance go on after Failure.
	Continued bool
	// Files is nil unless the step is a file step that has succeeded.
	Files *FileChanges
}

// FileChanges counts what a file step has changed.
type FileChanges struct {
	// These count files and links. Adjusted ones have only another mode, owner or group.
	Written, Adjusted, Removed  int
	FoldersMade, FoldersRemoved int
}

// Hop describes one machine of a route, without its credentials.
type Hop struct {
	Host, User                                 string
	Port                                       int
	Password, PrivateKey, Certificate, HostKey bool
}

// Connecting is sent before the first attempt of a login that a step needs.
type Connecting struct {
	Step     Step
	Protocol plan.Protocol
	Platform plan.Platform
	Target   Hop
	// Bastion and Proxy are nil if the route has none.
	Bastion, Proxy                       *Hop
	Agent, HTTPS, Insecure, NTLM, CACert bool
}

// Connected closes a Connecting.
type Connected struct{ Step Step }

// Executing is sent before a local command starts.
type Executing struct {
	Step Step
	// Arguments is empty when Quiet is set.
	Arguments []string
	Quiet     bool
}

// Output is one non-blank line of a command's output, without its ending.
type Output struct {
	Step Step
	Line string
}

// OutputSuppressed stands in for all of a step's Executing and Output events
// when it uses a secret too short to mask.
type OutputSuppressed struct{ Step Step }

// Notice is a sentence about what tfprov is doing, such as "Retrying in 2s".
type Notice struct {
	Step Step
	Text string
}

// Warning is a problem that does not fail the step.
type Warning struct {
	Step Step
	Text string
}

// Heartbeat is sent every ten seconds while an instance runs.
type Heartbeat struct {
	Step    Step
	Elapsed time.Duration
	// Waiting is empty, or reads like "waiting for the new boot: connection refused".
	Waiting string
}

// Progress is sent about once a second during a long transfer.
type Progress struct {
	Step Step
	// Total is 0 if the size is not known.
	Bytes, Total int64
	Elapsed      time.Duration
}

// Rebooting is sent when tfprov reboots the host or finds it rebooting.
type Rebooting struct{ Step Step }

// Rebooted is sent once the new boot is ready.
type Rebooted struct {
	Step    Step
	Elapsed time.Duration
}

// RunFinished is the last event.
type RunFinished struct {
	Provisioned, Unchanged, Failed, Skipped int
	Elapsed                                 time.Duration
	Interrupted                             bool
	Recorded, Succeeded                     int
	// Avoidable estimates the time that [plan.ScheduleConcurrent] would have saved.
	// It is 0 unless the schedule was unset.
	Avoidable time.Duration
}

func (RunStarted) event()       {}
func (BatchStarted) event()     {}
func (InstanceStarted) event()  {}
func (InstanceFinished) event() {}
func (StepStarted) event()      {}
func (StepSkipped) event()      {}
func (StepFinished) event()     {}
func (Connecting) event()       {}
func (Connected) event()        {}
func (Executing) event()        {}
func (Output) event()           {}
func (OutputSuppressed) event() {}
func (Notice) event()           {}
func (Warning) event()          {}
func (Heartbeat) event()        {}
func (Progress) event()         {}
func (Rebooting) event()        {}
func (Rebooted) event()         {}
func (RunFinished) event()      {}

package view

import (
	"fmt"
	"sync"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
)

// tally follows a run, for its status line and its closing report.
type tally struct {
	mu        sync.Mutex
	started   event.RunStarted
	running   map[string]bool
	mayAsk    map[string]bool
	transfers map[string]transfer
	failed    int
	results   []result
	groups    []*failureGroup
	groupOf   map[failureKey]*failureGroup
}

// result is an [event.InstanceFinished] without its bulk.
type result struct {
	address, elapsed, reason string
	result                   event.Result
}

// failureGroup is the instances that failed at one block for one cause.
type failureGroup struct {
	first     event.Failure
	addresses []string
}

type failureKey struct {
	source plan.Source
	cause  string
}

func (t *tally) count(e event.Event) {
	if _, ok := e.(event.Output); ok {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running == nil {
		t.running, t.transfers, t.groupOf = map[string]bool{}, map[string]transfer{}, map[failureKey]*failureGroup{}
		t.mayAsk = map[string]bool{}
	}
	switch e := e.(type) {
	case event.RunStarted:
		t.started = e
	case event.InstanceStarted:
		t.running[e.Address] = true
	case event.Progress:
		t.transfers[e.Step.Address] = transferOf(e)
	case event.StepStarted:
		if e.Step.Kind == plan.KindLocalExec {
			t.mayAsk[e.Step.Address] = true
		}
	case event.Heartbeat:
		delete(t.mayAsk, e.Step.Address)
	case event.StepFinished:
		delete(t.mayAsk, e.Step.Address)
		delete(t.transfers, e.Step.Address)
	case event.InstanceFinished:
		delete(t.running, e.Address)
		t.results = append(t.results, result{e.Address, seconds(e.Elapsed), reasonOf(e), e.Result})
		if e.Failure != nil {
			t.addFailure(e.Address, *e.Failure)
		}
	}
}

func (t *tally) addFailure(address string, failure event.Failure) {
	t.failed++
	key := failureKey{failure.Step.Source, failure.Cause}
	group := t.groupOf[key]
	if group == nil {
		group = &failureGroup{first: failure}
		t.groupOf[key], t.groups = group, append(t.groups, group)
	}
	group.addresses = append(group.addresses, address)
}

// problems returns the run's failures, one for each cause.
func (t *tally) problems(quiet bool) []problem {
	t.mu.Lock()
	defer t.mu.Unlock()
	var problems []problem
	for _, group := range t.groups {
		failure := group.first
		if t.started.Instances <= 1 && !quiet {
			failure.LastLines = nil // they are right above
		}
		problems = append(problems, problemOfFailure(failure, group.addresses, t.started))
	}
	return problems
}

// status is the live line of a terminal. Drawing it would wipe out the prompt of a
// local command, so it is empty until a heartbeat has moved on to another line.
func (t *tally) status() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.mayAsk) > 0 {
		return ""
	}
	line := fmt.Sprintf("%d done, %d running, %d failed", len(t.results)-t.failed, len(t.running), t.failed)
	if waiting := t.started.Instances - len(t.results) - len(t.running); waiting > 0 {
		line += fmt.Sprintf(", %d waiting", waiting)
	}
	if len(t.transfers) == 0 {
		return line
	}
	var sum transfer
	for _, each := range t.transfers {
		sum = transfer{sum.bytes + each.bytes, sum.total + each.total, sum.rate + each.rate}
	}
	return line + " | " + sum.String()
}

package view

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner"
)

// planReport is a plan as both formats show it, clean and masked.
type planReport struct {
	Provision int  `json:"provision"`
	Unchanged int  `json:"unchanged"`
	Steps     int  `json:"steps"`
	Destroy   bool `json:"destroy"`

	instances []plannedInstance
}

// What a run would do with an instance.
const (
	actionProvision = "provision"
	actionResume    = "resume"
	actionNone      = "noop"
)

type plannedInstance struct {
	Resource resource `json:"resource"`
	Action   string   `json:"action"`
	Reason   string   `json:"reason,omitempty"`
	// Batch counts from 1, and is 0 unless the target has several.
	Batch int           `json:"batch,omitempty"`
	Steps []plannedStep `json:"steps"`
}

type resource struct {
	Address string `json:"addr"`
}

type plannedStep struct {
	Number int       `json:"step"`
	Kind   plan.Kind `json:"provisioner"`
	Name   string    `json:"name,omitempty"`
	Host   string    `json:"host,omitempty"`
	// Skipped is the reason why the step would not run.
	Skipped   string            `json:"skipped,omitempty"`
	Arguments []plannedArgument `json:"arguments,omitempty"`
}

type plannedArgument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func reportPlan(p *plan.Plan, verdicts map[*plan.Instance]runner.Verdict, secrets *secret.Set) planReport {
	report := planReport{Destroy: p.Destroy}
	for _, target := range p.Targets {
		for i, instance := range target.Instances {
			verdict, known := verdicts[instance]
			if verdicts != nil && !known {
				verdict.Reason = "it could not be planned"
			}
			planned, steps := planInstance(instance, verdict, secrets)
			if 0 < target.Serial && target.Serial < len(target.Instances) {
				planned.Batch = i/target.Serial + 1
			}
			report.instances = append(report.instances, planned)
			report.Steps += steps
			if steps > 0 {
				report.Provision++
			} else {
				report.Unchanged++
			}
		}
	}
	return report
}

// planInstance also counts the steps that would run.
func planInstance(instance *plan.Instance, verdict runner.Verdict, secrets *secret.Set) (planned plannedInstance, steps int) {
	planned = plannedInstance{
		Resource: resource{plain(instance.Address, secrets)},
		Reason:   plain(verdict.Reason, secrets),
		Steps:    []plannedStep{},
	}
	for i, step := range instance.Steps {
		shown := plannedStep{Number: i + 1, Kind: step.Kind, Name: plain(step.Name, secrets), Host: plain(hostOf(step), secrets)}
		switch {
		case step.Disabled:
			shown.Skipped = "enabled = false"
		case verdict.Unchanged || slices.Contains(verdict.Done, i):
			shown.Skipped = "already done"
		default:
			steps++
			for _, argument := range step.Arguments {
				value := strings.Join(plainLines(argument.Value, secrets), "\n")
				shown.Arguments = append(shown.Arguments, plannedArgument{argument.Name, value})
			}
		}
		planned.Steps = append(planned.Steps, shown)
	}
	switch {
	case steps == 0:
		planned.Action = actionNone
		if !verdict.Unchanged {
			planned.Reason = "no step to run"
		}
	case len(verdict.Done) > 0:
		planned.Action = actionResume
	default:
		planned.Action = actionProvision
	}
	return planned, steps
}

// hostOf describes where a step runs, or is empty for a local one.
func hostOf(step *plan.Step) string {
	c := step.Connection
	switch {
	case c == nil && step.Pending != nil && step.Kind != plan.KindLocalExec:
		return "(known later)"
	case c == nil:
		return ""
	}
	text := string(c.Protocol) + "://" + endpoint(c.Endpoint)
	if c.Bastion.Host != "" {
		text += " via " + endpoint(c.Bastion)
	}
	return text
}

func endpoint(e plan.Endpoint) string {
	text := e.Host
	if e.Port != 0 {
		text = net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
	}
	if e.User != "" {
		text = e.User + "@" + text
	}
	return text
}

func (i plannedInstance) headline() string {
	text := i.Resource.Address + " will be provisioned"
	switch i.Action {
	case actionNone:
		return because(i.Resource.Address+" will be skipped", i.Reason)
	case actionResume:
		text = i.Resource.Address + " will be resumed"
	}
	if i.Batch > 0 {
		text += fmt.Sprintf(" in batch %d", i.Batch)
	}
	return because(text, i.Reason)
}

func (s plannedStep) headline() string {
	text := fmt.Sprintf("%3d. %s", s.Number, s.Kind)
	if s.Name != "" {
		text += " (" + s.Name + ")"
	}
	switch {
	case s.Skipped != "":
		text += ", skipped: " + s.Skipped
	case s.Host != "":
		text += " on " + s.Host
	}
	return text
}

func (r planReport) summary() string {
	if r.Steps == 0 {
		return fmt.Sprintf("Nothing to run. Instances: %d unchanged.", r.Unchanged)
	}
	noun := "step"
	if r.Destroy {
		noun = "destroy step"
	}
	return fmt.Sprintf("Plan: %d to provision, %d unchanged; %s to run.", r.Provision, r.Unchanged, plural(r.Steps, noun))
}

func (h *human) plan(report planReport) {
	for _, instance := range report.instances {
		h.screen.print(h.line(bold, instance.headline()))
		if instance.Action != actionNone {
			for _, step := range instance.Steps {
				h.plannedStep(step)
			}
		}
		h.screen.print("\n")
	}
	h.screen.print(h.line(bold+green, report.summary()))
}

func (h *human) plannedStep(step plannedStep) {
	style := green
	if step.Skipped != "" {
		style = ""
	}
	h.screen.print(h.line(style, step.headline()))
	width := 0
	for _, argument := range step.Arguments {
		width = max(width, len(argument.Name))
	}
	for _, argument := range step.Arguments {
		for line := range strings.SplitSeq(fmt.Sprintf("%-*s = %s", width, argument.Name, argument.Value), "\n") {
			h.screen.print(defuse("       "+line), "\n")
		}
	}
}

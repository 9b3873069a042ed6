// Package kinds declares each kind of step and its arguments, once. The schema
// of the language and of the plugins, the fingerprint in the run record and the
// check of the manual are all made from it.
package kinds

import (
	"maps"
	"slices"

	"tfprov/hclspec/plan"
)

// Argument is an argument of a provisioner block. It has Effects or an Exemption.
type Argument struct {
	Name string
	Type Type
	// Effects returns what the argument adds to the fingerprint of an evaluated
	// step. That must be nothing for the default of a new argument.
	Effects func(*plan.Step) []Effect
	// Exemption says why a step with another value is still the same step.
	Exemption string
	// NotInApply says why the plugins refuse the argument, if they do.
	NotInApply string
}

// Type is what an argument's value is converted to.
type Type int

// The types.
const (
	Text Type = iota
	Flag
	Number
	Duration
	Texts
	Codes
	Mapping
	// Keyword is a bare word, which is not evaluated.
	Keyword
	// Anything is a value of any type.
	Anything
)

// Effect is one thing that a step does.
type Effect struct {
	Name, Value string
	Form        Form
}

// Form says how an [Effect] enters a fingerprint.
type Form int

// The forms.
const (
	// Setting is a value, unless that is empty.
	Setting Form = iota
	// LocalSetting is a Setting in which the working directory does not count.
	LocalSetting
	// Element is one value of a list.
	Element
	// Script is the text of the local file that the value names.
	Script
	// Upload is all that the step's [plan.File] sends.
	Upload
)

// All returns the kinds, sorted.
func All() []plan.Kind { return slices.Sorted(maps.Keys(declared)) }

// Arguments returns those of a kind, or nil if there is no such kind. Their
// order is part of every stored fingerprint.
func Arguments(kind plan.Kind) []Argument { return slices.Clone(declared[kind]) }

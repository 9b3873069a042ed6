// Package funcs provides the functions of Terraform and OpenTofu.
package funcs

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

type mark string

// Sensitive is the cty mark of a value that must not be shown.
const Sensitive mark = "sensitive"

// IsSensitive reports whether v or any part of it is sensitive.
func IsSensitive(v cty.Value) bool { return v.ContainsMarked() }

// Call is a function call whose result is sensitive in whole or in part.
type Call struct {
	Name   string // without "core::"
	Args   []cty.Value
	Result cty.Value
}

// Options configures [Table].
type Options struct {
	// Dir is where relative paths start; empty means the working directory.
	Dir string
	// OnSensitive, if set, sees every call with a sensitive result, those in
	// templates included, on the goroutine that evaluates it.
	OnSensitive func(Call)
}

// Table returns every function by name, and again under "core::". Build it
// once: it is safe for concurrent use.
func Table(opts Options) map[string]function.Function { return nil }

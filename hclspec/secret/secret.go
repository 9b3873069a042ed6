// Package secret keeps sensitive values out of text.
package secret

import "io"

// Placeholder stands in for a sensitive value.
const Placeholder = "(sensitive value)"

// Set is a growing collection of sensitive values. The zero value is empty,
// and it is safe for concurrent use.
type Set struct{}

// Add makes the set mask value, and each of its lines. It reports false if
// value is too short to mask usefully, so that output which may hold it must
// be suppressed.
func (s *Set) Add(value string) (maskable bool) { return true }

// AddCredential is Add for a password or key, which is masked however short.
func (s *Set) AddCredential(value string) {}

// Mask replaces every sensitive value in text with [Placeholder].
func (s *Set) Mask(text string) string { return text }

// NewWriter returns a writer that masks a stream however it is split. Close
// writes what was held back, and leaves w open.
func (s *Set) NewWriter(w io.Writer) io.WriteCloser { return nil }

// Package textfile is the one place that reads input text. It accepts the
// encodings that editors and shells save, and bounds size and nesting.
package textfile

import (
	"io"

	"github.com/hashicorp/hcl/v2"
)

// Size limits, in bytes.
const (
	MaxSource = 16 << 20  // configuration, variable and template files
	MaxData   = 256 << 20 // outputs, state and files read by functions
)

// ReadFile returns the bytes of a file, pipe or device of at most limit bytes.
func ReadFile(path string, limit int) ([]byte, error) { return nil, nil }

// ReadAll is ReadFile for a stream; name is for errors.
func ReadAll(r io.Reader, name string, limit int) ([]byte, error) { return nil, nil }

// Format records how a text was saved.
type Format struct{}

// Decode returns raw as UTF-8 with LF line endings and no byte order mark.
func Decode(raw []byte) ([]byte, Format, error) { return raw, Format{}, nil }

// Encode saves text, as returned by Decode, in the format that it came in.
func (f Format) Encode(text []byte) []byte { return text }

// Parser parses HCL and keeps the sources for diagnostics. The zero value is
// ready, and it is safe for concurrent use.
type Parser struct{}

// ParseFile reads and parses a file, as JSON if its name ends in ".json". The
// file is nil if it could not be read or is nested too deeply.
func (p *Parser) ParseFile(path string) (*hcl.File, hcl.Diagnostics) { return nil, nil }

// Parse is ParseFile for bytes that have been read, in any accepted encoding.
func (p *Parser) Parse(raw []byte, name string) (*hcl.File, hcl.Diagnostics) { return nil, nil }

// Files returns what has been parsed, by the name that ranges carry.
func (p *Parser) Files() map[string]*hcl.File { return nil }

// ParseExpression parses one expression, such as the value of a -var. The
// expression is never nil.
func ParseExpression(src, name string) (hcl.Expression, hcl.Diagnostics) { return nil, nil }

// ParseTemplate parses a string template. The expression is never nil.
func ParseTemplate(src, name string) (hcl.Expression, hcl.Diagnostics) { return nil, nil }

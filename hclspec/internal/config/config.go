// Package config decodes .prov.hcl files into blocks that keep their source
// ranges and their unevaluated expressions.
package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/plan"
)

// Suffix ends the name of a configuration file.
const Suffix = ".prov.hcl"

// Config is the files given together, or those of an included folder. It is not safe for concurrent use.
type Config struct {
	Variables map[string]*Variable
	Locals    map[string]*hcl.Attribute
	// Targets are in the order written.
	Targets []*Target
	// Connections are all connection blocks outside provisioners, used or not.
	Connections []*Connection
	// Project and Schedule are those of the tfprov block, if it sets them.
	Project  string
	Schedule plan.Schedule

	// Includes are all those of the files given, at any depth.
	Includes []*Include
	// ReadFolder returns the files of a folder that is included.
	ReadFolder func(dir string) ([]*hcl.File, hcl.Diagnostics)

	// top is the configuration of the files given, in which include is nil.
	top       *Config
	include   *Include
	settings  *hcl.Block
	byAddress map[string]*Target
	uses      map[hcl.Expression]*Uses
}

// New returns an empty configuration.
func New() *Config {
	c := &Config{
		Variables: map[string]*Variable{},
		Locals:    map[string]*hcl.Attribute{},
		byAddress: map[string]*Target{},
		uses:      map[hcl.Expression]*Uses{},
	}
	c.top = c
	return c
}

var fileSchema = schema.Body(nil, append([]hcl.BlockHeaderSchema{
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "locals"},
	{Type: "tfprov"},
	{Type: "target", LabelNames: []string{"name"}},
	{Type: "resource", LabelNames: []string{"type", "name"}},
}, stepBlocks...)...)

// AddFile decodes one file. What it could decode stays usable after errors.
func (c *Config) AddFile(path string, body hcl.Body) hcl.Diagnostics {
	content, diags := readBody(body, fileSchema)
	shared, more := c.connectionIn(content.Blocks)
	diags = append(diags, more...)

	var own *Target
	for _, block := range content.Blocks {
		switch block.Type {
		case "variable":
			diags = append(diags, c.addVariable(block)...)
		case "locals":
			diags = append(diags, c.addLocals(block)...)
		case "tfprov":
			diags = append(diags, c.addSettings(block)...)
		case "target", "resource":
			diags = append(diags, c.addTargetBlock(block, shared)...)
		case "provisioner", "dynamic", "include":
			if own == nil {
				name := fileTargetName(path)
				own = &Target{Root: "target", Name: name, DeclRange: block.DefRange, Connection: shared, connections: []*Connection{shared}}
				diags = append(diags, c.addTarget(own)...)
			}
			diags = append(diags, c.addStep(own, block)...)
		}
	}
	return diags
}

func fileTargetName(path string) string {
	base := filepath.Base(path)
	if name, ok := strings.CutSuffix(base, Suffix); ok && name != "" {
		return name
	}
	return strings.TrimSuffix(base, filepath.Ext(base))
}

func (c *Config) addLocals(block *hcl.Block) hcl.Diagnostics {
	attrs, diags := block.Body.JustAttributes()
	for _, attr := range InOrder(attrs) {
		if first, ok := c.Locals[attr.Name]; ok {
			diags = append(diags, duplicate("local value", attr.Name, attr.NameRange, first.NameRange)...)
			continue
		}
		c.Locals[attr.Name] = attr
	}
	return diags
}

// Target returns the target that expressions call root.name, or nil.
func (c *Config) Target(root, name string) *Target { return c.byAddress[root+"."+name] }

// Locate returns the target that an address names, or nil, and what the address has in brackets.
func (c *Config) Locate(address string) (t *Target, key string, keyed bool) {
	for _, t := range c.Targets {
		for _, name := range []string{t.Address(), t.Root + "." + t.Name} {
			if address == name {
				return t, "", false
			}
			if key, ok := strings.CutPrefix(address, name+"["); ok && strings.HasSuffix(key, "]") {
				return t, strings.TrimSuffix(key, "]"), true
			}
		}
	}
	return nil, "", false
}

// TargetNames returns the names of the targets under one root.
func (c *Config) TargetNames(root string) []string {
	var names []string
	for _, t := range c.Targets {
		if t.Root == root {
			names = append(names, t.Name)
		}
	}
	return names
}

// InOrder returns attributes in the order written.
func InOrder(attrs hcl.Attributes) []*hcl.Attribute {
	return slices.SortedFunc(maps.Values(attrs), func(a, b *hcl.Attribute) int {
		return a.Range.Start.Byte - b.Range.Start.Byte
	})
}

func duplicate(what, name string, at, first hcl.Range) hcl.Diagnostics {
	return diag.Error(at, "Duplicate "+what, "A %s named %q is already defined at %s. Rename or remove one of them.",
		what, name, first)
}

package config

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/refs"
)

// Uses is what an expression reads of captured values and of targets, itself
// or through locals and inputs. It may name more than is read, but never less.
type Uses struct {
	// Captured are the NAMEs of captured.NAME. An empty one stands for all.
	Captured []Captured
	Targets  []*TargetUse
	// Instance is set if two instances may get different values: by self, count or
	// each, or from a function that gives another answer at each call.
	Instance bool
}

// Captured is a reference to a captured value.
type Captured struct {
	Name string
	// In is the include whose steps capture it, or nil for a target's own.
	In *Include
	// Range is that of the reference, and NameRange that of the name in it.
	Range, NameRange hcl.Range
}

// TargetUse is a reference to a target.
type TargetUse struct {
	Target *Target
	// Key selects one instance. It is nil if any may be meant.
	Key hcl.Expression
	// Captures is false if only other attributes are read.
	Captures bool
	Captured
}

// Uses analyses an expression without evaluating it.
func (c *Config) Uses(expr hcl.Expression) *Uses {
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return &Uses{}
	}
	if uses := c.uses[expr]; uses != nil {
		return uses
	}
	uses := &Uses{Instance: exprs.MayBeImpure(native)}
	c.uses[expr] = uses // A cycle ends here, and evaluation reports it.

	for _, ref := range refs.In(expr) {
		name, _ := refs.NameAt(ref.Traversal, 1)
		uses.include(c.NameUses(ref.RootName(), name))
		switch target := c.Target(ref.RootName(), name); {
		case ref.RootName() == "self", ref.RootName() == "count", ref.RootName() == "each":
			uses.Instance = true
		case ref.RootName() == "captured":
			captured := capturedAt(refs.PathOf(ref.Traversal), ref.SourceRange())
			captured.In = c.include
			uses.Captured = append(uses.Captured, captured)
		case target != nil:
			for _, path := range ref.Paths {
				uses.Targets = append(uses.Targets, useOf(target, path[2:], ref.SourceRange()))
			}
		}
	}
	return uses
}

// NameUses is [Config.Uses] for the expression that defines a name such as local.ip, if one does.
func (c *Config) NameUses(root, name string) *Uses {
	switch {
	case root == "local" && c.Locals[name] != nil:
		return c.Uses(c.Locals[name].Expr)
	case root == "var" && c.include != nil:
		return c.include.caller.Uses(c.include.Input(name))
	}
	return &Uses{}
}

func (u *Uses) include(other *Uses) {
	u.Instance = u.Instance || other.Instance
	for _, captured := range other.Captured {
		if !slices.Contains(u.Captured, captured) {
			u.Captured = append(u.Captured, captured)
		}
	}
	for _, use := range other.Targets {
		if !slices.Contains(u.Targets, use) {
			u.Targets = append(u.Targets, use)
		}
	}
}

// useOf reads the steps that follow a target's name as [KEY].captured.NAME.
func useOf(t *Target, path refs.Path, at hcl.Range) *TargetUse {
	use := &TargetUse{Target: t, Captures: true, Captured: Captured{Range: at}}
	keyed := t.Keyed() || t.FromState() && len(path) > 0 && path[0].Name != "captured"
	switch {
	case len(path) == 0:
	case keyed:
		use.Key, path = path[0].Key, path[1:]
	case path[0].Splat:
		path = path[1:]
	}
	if path.Name(0) == "" {
		return use
	}
	use.Captures = path.Name(0) == "captured"
	if use.Captures {
		use.Captured = capturedAt(path, at)
	}
	return use
}

// capturedAt reads a path that starts with "captured".
func capturedAt(path refs.Path, at hcl.Range) Captured {
	if len(path) < 2 {
		return Captured{Range: at}
	}
	return Captured{Name: path[1].Name, Range: at, NameRange: path[1].Range}
}

// VariableNames returns the variables that are declared or referred to.
func (c *Config) VariableNames() []string {
	names := slices.Collect(maps.Keys(c.Variables))
	all := expressionsOf(c.Locals)
	for _, t := range c.Targets {
		all = slices.Concat(all, t.Expressions(false), t.Expressions(true))
	}
	for _, conn := range c.Connections {
		all = append(all, expressionsOf(conn.Args)...)
	}
	for _, expr := range all {
		for _, ref := range expr.Variables() {
			if name, ok := refs.NameAt(ref, 1); ok && ref.RootName() == "var" {
				names = append(names, name)
			}
		}
	}
	return names
}

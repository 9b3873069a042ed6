package tfmodule

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/exprs"
)

// repeatedBy is what decides which instances a block has.
type repeatedBy struct {
	variables  []string
	isVolatile bool
}

// RepeatedBy returns the root module's variables that decide which instances a block has.
func (m *Module) RepeatedBy(d *Declaration) []string { return m.repetition(d).variables }

// IsVolatile reports whether a block's instances depend on the time, or on which files
// exist. They can then differ after an apply with the same variables.
func (m *Module) IsVolatile(d *Declaration) bool { return m.repetition(d).isVolatile }

func (m *Module) repetition(d *Declaration) repeatedBy {
	found, ok := m.reader.repetitions[node{m, d.id}]
	if ok || d.Repeater() == nil {
		return found
	}
	found.isVolatile = isVolatile(d.Repeater())
	isValue := func(n node) bool { return n.kind == Variable || n.kind == Local || n.kind == Output }
	for _, n := range reachable(m.inArgs(d, repeaters...), isValue) {
		switch inner := n.module.Declared(n.kind, n.name); {
		case n.kind == Variable && n.module.parent == nil:
			found.variables = append(found.variables, n.name)
		case n.kind == Variable && n.module.call() != nil:
			found.isVolatile = found.isVolatile || isVolatile(n.module.call().Input(n.name))
		case inner != nil:
			found.isVolatile = found.isVolatile || isVolatile(inner.Args["value"])
		}
	}
	m.reader.repetitions[node{m, d.id}] = found
	return found
}

// isVolatile takes an argument or nil.
func isVolatile(arg *hcl.Attribute) bool {
	return arg != nil && slices.ContainsFunc(exprs.Calls(arg.Expr), func(name string) bool {
		return exprs.IsImpure(name) || slices.Contains([]string{"fileexists", "fileset", "plantimestamp"}, name)
	})
}

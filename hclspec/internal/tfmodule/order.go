package tfmodule

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// A node is a declaration, whatever the keys of its module: as in Terraform,
// blocks depend on blocks. That of a module call stands for all within it.
type node struct {
	module *module
	id
}

// A sorter walks dependencies: those that state recorded, and those written in
// the files, which may have changed since. It evaluates nothing.
type sorter struct {
	root     *Root
	recorded map[node][]string
	nodes    map[string]node // by address without keys
	selected map[node][]*inputs.Resource
	seen     map[node]bool
	sorted   []*inputs.Resource
	trail    []node // from the start of the walk to the current node
	cycle    hcl.Diagnostics
}

// order puts dependencies first, and otherwise keeps the order of addresses.
// After a cycle, the result is still complete.
func (r *Root) order(state *inputs.State, selected []*inputs.Resource) ([]*inputs.Resource, hcl.Diagnostics) {
	if len(selected) < 2 {
		return selected, nil
	}
	// The second pass follows the files alone, so they win where state disagrees.
	selected, _ = r.sort(selected, state.Resources)
	return r.sort(selected, nil)
}

func (r *Root) sort(selected, recorded []*inputs.Resource) ([]*inputs.Resource, hcl.Diagnostics) {
	s := sorter{root: r, recorded: map[node][]string{}, nodes: map[string]node{}, selected: map[node][]*inputs.Resource{}, seen: map[node]bool{}}
	for _, stored := range recorded {
		n := s.nodeOf(stored)
		for _, instance := range stored.Instances {
			s.recorded[n] = append(s.recorded[n], instance.DependsOn...)
		}
	}
	for _, stored := range selected {
		n := s.nodeOf(stored)
		s.selected[n] = append(s.selected[n], stored)
	}
	for _, stored := range selected {
		s.visit(s.nodeOf(stored))
	}
	return s.sorted, s.cycle
}

func (s *sorter) nodeOf(stored *inputs.Resource) node {
	a := unkeyed(stored.Address)
	n := node{s.root.moduleAt(a.Module), id{resource, a.Resource}}
	s.nodes[a.String()] = n
	return n
}

func (s *sorter) visit(n node) {
	if s.seen[n] {
		s.checkCycle(n)
		return
	}
	s.seen[n], s.trail = true, append(s.trail, n)
	for m := n.module; m.parent != nil; m = m.parent {
		s.followArgs(m.parent, id{call, m.step().Name}, "count", "for_each", "depends_on")
	}
	s.visitWritten(n)
	for _, address := range s.recorded[n] {
		if other, ok := s.nodes[address]; ok {
			s.visit(other)
		}
	}
	s.sorted, s.trail = append(s.sorted, s.selected[n]...), s.trail[:len(s.trail)-1]
}

// checkCycle reports resources that wait for each other. One may refer to
// itself, and a cycle among values alone matters only if they are evaluated.
func (s *sorter) checkCycle(n node) {
	start := slices.Index(s.trail, n)
	if start < 0 || s.cycle != nil {
		return
	}
	var names []string
	var at hcl.Range
	for _, link := range s.trail[start:] {
		if d := link.module.config().declared[link.id]; link.kind == resource && d != nil {
			names, at = append(names, link.module.path.Prefix()+link.name), d.at
		}
	}
	if len(names) > 1 {
		s.cycle = diag.Error(at, "Cycle in the Terraform configuration",
			"These resources depend on each other, so they have no order: %s -> %s.", strings.Join(names, " -> "), names[0])
	}
}

func (s *sorter) visitWritten(n node) {
	m := n.module
	d := m.config().declared[n.id]
	switch {
	case d == nil:
	case n.kind == Variable && m.parent != nil:
		s.followArgs(m.parent, id{call, m.step().Name}, n.name)
	case n.kind == call:
		child := m.child(inputs.Step{Name: n.name})
		for _, kind := range []Kind{resource, call, Output} {
			for _, name := range child.config().names(kind) {
				s.visit(node{child, id{kind, name}})
			}
		}
	default:
		s.followArgs(m, n.id, "value", "depends_on")
		for _, body := range d.bodies {
			for _, expr := range expressionsIn(body) {
				s.follow(m, References(expr))
			}
		}
	}
}

func (s *sorter) followArgs(m *module, block id, names ...string) {
	d := m.config().declared[block]
	for _, name := range names {
		if d == nil || d.args[name] == nil {
			continue
		}
		s.follow(m, References(d.args[name].Expr))
		if name != "depends_on" {
			continue
		}
		// In JSON, these are bare strings and not templates.
		items, _ := hcl.ExprList(d.args[name].Expr)
		for _, item := range items {
			if ref, diags := hcl.AbsTraversalForExpr(item); !diags.HasErrors() {
				s.follow(m, []hcl.Traversal{ref})
			}
		}
	}
}

func (s *sorter) follow(m *module, refs []hcl.Traversal) {
	for _, ref := range refs {
		name := stepName(ref, 1)
		switch ref.RootName() {
		case "var":
			s.visit(node{m, id{Variable, name}})
		case "local":
			s.visit(node{m, id{Local, name}})
		case "module":
			d := m.config().declared[id{call, name}]
			if d == nil {
				continue
			}
			if w := wantOf(ref[2:], d.keyKind()); w.output != "" {
				s.visit(node{m.child(inputs.Step{Name: name}), id{Output, w.output}})
			} else {
				s.visit(node{m, id{call, name}})
			}
		default:
			s.visit(node{m, id{resource, strings.TrimPrefix(strings.Join(namesOf(ref), "."), "resource.")}})
		}
	}
}

// expressionsIn returns the expressions of a body whose schema is not known, in a fixed order.
func expressionsIn(body hcl.Body) []hcl.Expression {
	var exprs []hcl.Expression
	// In JSON, this gives nested blocks as objects.
	args, _ := body.JustAttributes()
	for _, name := range slices.Sorted(maps.Keys(args)) {
		exprs = append(exprs, args[name].Expr)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			exprs = append(exprs, expressionsIn(block.Body)...)
		}
	}
	return exprs
}

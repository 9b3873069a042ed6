package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
)

// A module is one instance of a folder's declarations: the .prov.hcl files given,
// an included folder or a Terraform module.
type module struct {
	evaluator *Evaluator
	// address is empty at the top, and else such as module.app["eu"].
	address string
	// config is empty for a Terraform module.
	config *config.Config
	// names gives what a name stands for, unless the scope or the language has it.
	names func(*Scope, *use) result
	// Each of these is nil but for a module of its kind.
	include   *config.Include
	terraform *terraformModule
	memo      exprs.Memo
}

func (m *module) scope() *Scope { return &Scope{module: m, ofInstance: &memory{}, ofStep: &memory{}} }

// qualified returns a name of the module as messages give it.
func (m *module) qualified(name string) string {
	if m.address == "" {
		return name
	}
	return m.address + "." + name
}

// withhold withholds the errors in a Terraform module. Most are of a value that only
// Terraform has, and a step may do without that.
func (m *module) withhold(r result) result {
	if m.terraform != nil {
		return r.withholding()
	}
	return r
}

// maxDepth bounds values that are defined by each other, and so the stack.
const maxDepth = 10_000

// A cell remembers one value.
type cell struct {
	cellName
	result
	done bool
}

type cellName struct {
	module *module
	name   string
}

// A memory holds the values that are the same in some scopes. The zero value is ready.
type memory struct {
	cells  map[cellName]*cell
	impure map[impureCall]cty.Value
}

// remember computes the named value once, and reports a cycle at the reference that closes it.
func (m *module) remember(home *memory, name string, at hcl.Range, compute func() result) result {
	e, c := m.evaluator, home.cells[cellName{m, name}]
	switch {
	case c != nil && c.done:
		return c.result
	case c != nil:
		var names []string
		for _, link := range slices.Concat(e.stack[slices.Index(e.stack, c):], []*cell{c}) {
			names = append(names, link.module.qualified(link.name))
		}
		return failed(diag.Error(at, "Cycle between values", "Each of these needs the next: %s.", strings.Join(names, " -> ")))
	case len(e.stack) >= maxDepth:
		return failed(diag.Error(at, "References are too deep", "More than %d values are defined by each other in a chain.", maxDepth))
	}
	c = &cell{cellName: cellName{m, name}}
	if home.cells == nil {
		home.cells = map[cellName]*cell{}
	}
	home.cells[c.cellName] = c
	e.stack = append(e.stack, c)
	c.result = m.withhold(compute())
	c.done = true
	e.stack = e.stack[:len(e.stack)-1]
	return c.result
}

// once is remember for a value that is the same in every scope.
func (m *module) once(name string, at hcl.Range, compute func() result) result {
	return m.remember(&m.evaluator.shared, name, at, compute)
}

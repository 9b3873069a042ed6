package tfmodule

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// A module is one instance of a module, and the values found in it so far.
type module struct {
	root     *Root
	parent   *module // nil for the root module
	path     inputs.Path
	config   func() *config
	children map[inputs.Step]*module
	cells    map[string]*cell
}

func (m *module) child(step inputs.Step) *module {
	if m.children[step] == nil {
		if m.children == nil {
			m.children = map[inputs.Step]*module{}
		}
		child := &module{root: m.root, parent: m, path: append(slices.Clone(m.path), step)}
		child.config = sync.OnceValue(child.locate)
		m.children[step] = child
	}
	return m.children[step]
}

func (r *Root) moduleAt(path inputs.Path) *module {
	m := r.top
	for _, step := range path {
		m = m.child(step)
	}
	return m
}

// step returns the call and key that made a child module.
func (m *module) step() inputs.Step { return m.path[len(m.path)-1] }

func (m *module) String() string {
	if m.parent == nil {
		return "the root module"
	}
	return inputs.Address{Module: m.path}.String()
}

// find returns a declaration, or nil and the reason that there is none to use.
func (m *module) find(name id, at hcl.Range) (*declaration, hcl.Diagnostics) {
	c := m.config()
	d := c.declared[name]
	switch {
	case c.brokenOverride || d == nil && c.diags.HasErrors():
		return nil, c.diags
	case d == nil && len(c.declared) == 0:
		return nil, diag.Error(at, "Reference to undeclared "+string(name.kind),
			"%s is not declared: the folder of %s holds no Terraform configuration. Check the working directory, or use -chdir.", name, m)
	case d == nil:
		return nil, diag.Error(at, "Reference to undeclared "+string(name.kind),
			"%s is not declared in %s.%s", name, m, diag.Suggest(name.name, c.names(name.kind)))
	case d.diags.HasErrors():
		return nil, d.diags
	}
	return d, nil
}

var localSource = regexp.MustCompile(`^\.\.?[/\\]`)

// locate finds the files of a child module. A failure is a config with diagnostics.
func (m *module) locate() *config {
	d, diags := m.parent.find(id{call, m.step().Name}, hcl.Range{})
	if d == nil {
		return &config{diags: diags}
	}
	dir := m.folder(d)
	if info, err := os.Stat(m.root.opts.Terraform.Path(dir)); dir == "" || err != nil || !info.IsDir() {
		return &config{diags: diag.Error(d.at, "Module is not installed",
			`The files of module.%s were not found. Check its source, and run "terraform init" or "tofu init".`, m.step().Name)}
	}
	for outer := m.parent; outer != nil; outer = outer.parent {
		if outer.config().dir == dir {
			return &config{diags: diag.Error(d.at, "Module calls itself", "The source of module.%s leads back to %s.", m.step().Name, outer)}
		}
	}
	if m.root.configs[dir] == nil {
		m.root.configs[dir] = m.root.load(dir)
	}
	return m.root.configs[dir]
}

// folder follows a local source, which needs no init, or else asks what init installed.
func (m *module) folder(d *declaration) string {
	if arg := d.args["source"]; arg != nil {
		source, diags := arg.Expr.Value(&hcl.EvalContext{})
		if !diags.HasErrors() && source.Type() == cty.String && !source.IsNull() && localSource.MatchString(source.AsString()) {
			return filepath.Join(m.parent.config().dir, strings.ReplaceAll(source.AsString(), `\`, "/"))
		}
	}
	names := make([]string, len(m.path))
	for i, step := range m.path {
		names[i] = step.Name
	}
	return m.root.installed()[strings.Join(names, ".")]
}

// maxDepth bounds values that are defined by each other, and so the stack.
const maxDepth = 10_000

// A cell remembers one value.
type cell struct {
	module *module
	name   string
	done   bool
	value  cty.Value
	diags  hcl.Diagnostics
}

// memo computes the named value once, and reports a cycle at the reference that closes it.
func (m *module) memo(name string, at hcl.Range, compute func() (cty.Value, hcl.Diagnostics)) (cty.Value, hcl.Diagnostics) {
	r, c := m.root, m.cells[name]
	switch {
	case c != nil && c.done:
		return c.value, c.diags
	case c != nil:
		var names []string
		for _, link := range slices.Concat(r.stack[slices.Index(r.stack, c):], []*cell{c}) {
			names = append(names, link.module.path.Prefix()+link.name)
		}
		return cty.DynamicVal, diag.Error(at, "Cycle in the Terraform configuration", "These values depend on each other: %s.", strings.Join(names, " -> "))
	case len(r.stack) >= maxDepth:
		return cty.DynamicVal, diag.Error(at, "References are too deep", "More than %d values are defined by each other in a chain.", maxDepth)
	case m.cells == nil:
		m.cells = map[string]*cell{}
	}
	c = &cell{module: m, name: name}
	m.cells[name], r.stack = c, append(r.stack, c)
	c.value, c.diags = compute()
	if c.diags = slices.Clip(c.diags); c.diags.HasErrors() {
		c.value = cty.DynamicVal
	}
	c.done, r.stack = true, r.stack[:len(r.stack)-1]
	return c.value, c.diags
}

// value is memo for a value that is computed from its declaration.
func (m *module) value(name id, at hcl.Range, compute func(*declaration) (cty.Value, hcl.Diagnostics)) (cty.Value, hcl.Diagnostics) {
	d, diags := m.find(name, at)
	if d == nil {
		return cty.DynamicVal, diags
	}
	return m.memo(name.String(), at, func() (cty.Value, hcl.Diagnostics) { return compute(d) })
}

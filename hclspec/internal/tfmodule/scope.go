package tfmodule

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/inputs"
)

// Scope is a module instance, or a resource instance within one.
type Scope struct {
	module *module
	// block is the resource or module call of which this is an instance.
	block id
	key   inputs.Key
	self  *inputs.Instance
}

// Context returns the functions, and the values that refs need: var, local,
// resources, data, module, path, terraform and, for a resource instance, self,
// count and each. The context is never nil; what failed is unknown in it.
func (s *Scope) Context(refs []hcl.Traversal) (*hcl.EvalContext, hcl.Diagnostics) {
	s.module.root.mu.Lock()
	defer s.module.root.mu.Unlock()
	return s.context(refs)
}

func (s *Scope) eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	ctx, diags := s.context(References(expr))
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return exprs.Evaluate(expr, ctx)
}

func (m *module) eval(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	return (&Scope{module: m}).eval(expr)
}

func (s *Scope) context(refs []hcl.Traversal) (*hcl.EvalContext, hcl.Diagnostics) {
	var top tree
	var diags hcl.Diagnostics
	for _, ref := range refs {
		names := namesOf(ref)
		if top.has(names) {
			continue
		}
		v, more := s.resolve(names, ref, refs)
		top.set(names, v)
		diags = diag.Merge(diags, more)
	}
	return &hcl.EvalContext{Variables: top.values(), Functions: s.module.root.opts.Functions}, diags
}

// namesOf returns the leading names that together say what a reference is to.
// The list is short if the reference is incomplete.
func namesOf(ref hcl.Traversal) []string {
	var names []string
	for i := range nameCount(ref.RootName()) {
		name := stepName(ref, i)
		if name == "" {
			break
		}
		names = append(names, name)
	}
	return names
}

func nameCount(root string) int {
	switch root {
	case "self":
		return 1
	case "data", "resource", "ephemeral":
		return 3
	}
	return 2
}

// stepName reads .NAME or ["NAME"] at position i.
func stepName(ref hcl.Traversal, i int) string {
	if i < len(ref) {
		if index, ok := ref[i].(hcl.TraverseIndex); ok {
			key, _ := inputs.KeyOf(index.Key)
			return key.Name
		}
	}
	return inputs.StepName(ref, i)
}

// resolve evaluates one reference; all are needed to know a module's outputs.
func (s *Scope) resolve(names []string, ref hcl.Traversal, all []hcl.Traversal) (cty.Value, hcl.Diagnostics) {
	m, at, whole := s.module, ref.SourceRange(), strings.Join(names, ".")
	if strings.HasPrefix(whole, providerPrefix) {
		return cty.DynamicVal, diag.Error(at, "Provider function is not available",
			"%s is computed by a provider, and tfprov runs none. Keep its result in a resource, such as the input of a terraform_data, and refer to that.", whole)
	}
	if len(names) < nameCount(names[0]) {
		return cty.DynamicVal, diag.Error(at, "Invalid reference",
			"%q must be followed by a name, as in var.region or aws_instance.web. If text is meant, put it in quotes.", whole)
	}
	switch names[0] {
	case "var":
		return m.variable(names[1], at)
	case "local":
		return m.value(id{Local, names[1]}, at, func(d *declaration) (cty.Value, hcl.Diagnostics) { return m.eval(d.args["value"].Expr) })
	case "module":
		return m.callValue(names[1], all, at)
	case "self", "count", "each":
		return s.own(whole, at)
	case "path", "terraform", "tofu":
		return m.builtin(whole, at)
	case "ephemeral":
		return cty.DynamicVal, diag.Error(at, "Ephemeral resource is not available",
			"%s exists only while Terraform runs, and is not in state. Pass the value in a variable instead.", whole)
	}
	return m.resourceValue(strings.TrimPrefix(whole, "resource."), at)
}

// own evaluates what belongs to one instance.
func (s *Scope) own(name string, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	switch {
	case name == "self" && s.self != nil:
		return s.module.root.announce(s.self.Value()), nil
	case name == "count.index" && s.key.Kind == inputs.CountKey, name == "each.key" && s.key.Kind == inputs.EachKey:
		return s.key.Value(), nil
	case name == "each.value" && s.key.Kind == inputs.EachKey:
		return s.module.eachValue(s.block, s.key, at)
	}
	return cty.DynamicVal, diag.Error(at, "Invalid reference",
		"%s has no value here. A resource instance has self; with count it has count.index, and with for_each it has each.key and each.value.", name)
}

var builtins = []string{"path.module", "path.root", "path.cwd", "terraform.workspace", "terraform.applying"}

func (m *module) builtin(name string, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	switch name {
	case "path.module":
		if c := m.config(); c.dir == "" {
			return cty.DynamicVal, c.diags
		}
		return cty.StringVal(filepath.ToSlash(m.config().dir)), nil
	case "path.root":
		return cty.StringVal("."), nil
	case "path.cwd":
		dir, err := filepath.Abs(cmp.Or(m.root.opts.Cwd, m.root.opts.Terraform.Dir))
		if err != nil {
			return cty.DynamicVal, diag.Error(at, "Cannot find the working directory", "%s.", err)
		}
		return cty.StringVal(filepath.ToSlash(dir)), nil
	case "terraform.workspace", "tofu.workspace":
		return cty.StringVal(m.root.workspace()), nil
	case "terraform.applying", "tofu.applying":
		return cty.True, nil // provisioners run during an apply
	}
	return cty.DynamicVal, diag.Error(at, "Invalid reference", "There is no %s.%s", name, diag.Suggest(name, builtins))
}

// A tree gathers values under their names. A leaf hides what is below it.
type tree struct {
	leaf     *cty.Value
	branches map[string]*tree
}

func (t *tree) has(names []string) bool {
	for _, name := range names {
		if t = t.branches[name]; t == nil {
			return false
		}
	}
	return t.leaf != nil
}

func (t *tree) set(names []string, v cty.Value) {
	for _, name := range names {
		if t.branches == nil {
			t.branches = map[string]*tree{}
		}
		if t.branches[name] == nil {
			t.branches[name] = &tree{}
		}
		t = t.branches[name]
	}
	t.leaf = &v
}

func (t *tree) values() map[string]cty.Value {
	values := make(map[string]cty.Value, len(t.branches))
	for name, branch := range t.branches {
		if branch.leaf != nil {
			values[name] = *branch.leaf
		} else {
			values[name] = cty.ObjectVal(branch.values())
		}
	}
	return values
}

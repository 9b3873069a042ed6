package eval

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/tfmodule"
)

// lookup gathers the values that one expression refers to.
type lookup struct {
	*Scope
	expr hcl.Expression
	// whole holds names such as each, and members those such as var.NAME.
	whole   map[string]cty.Value
	members map[string]map[string]cty.Value
	// forRoot are the references left to the Terraform root module.
	forRoot []hcl.Traversal
	diags   hcl.Diagnostics
}

// context returns the functions, and just those values that expr needs.
func (s *Scope) context(expr hcl.Expression) (*hcl.EvalContext, hcl.Diagnostics) {
	e := s.evaluator
	refs := e.referencesOf(expr)
	if s.inTerraform {
		return s.resource.Context(refs.all)
	}
	l := &lookup{Scope: s, expr: expr, whole: map[string]cty.Value{}, members: map[string]map[string]cty.Value{}}
	for _, ref := range refs.all {
		l.resolve(ref)
	}
	if len(l.forRoot) > 0 && refs.fromRoot == nil {
		ctx, diags := e.Root.Scope().Context(l.forRoot)
		refs.fromRoot, refs.diags = ctx.Variables, diag.Merge(refs.diags, diags)
	}
	ctx := &hcl.EvalContext{Functions: e.functions, Variables: map[string]cty.Value{}}
	maps.Copy(ctx.Variables, refs.fromRoot)
	for root, members := range l.members {
		if theirs, ok := refs.fromRoot[root]; ok {
			addMembers(members, theirs, root, l.forRoot)
		}
		ctx.Variables[root] = cty.ObjectVal(members)
	}
	maps.Copy(ctx.Variables, l.whole)
	return ctx, diag.Merge(l.diags, refs.diags)
}

// addMembers joins the root module's names to ours, where both have some under
// one root such as local.
func addMembers(members map[string]cty.Value, theirs cty.Value, root string, refs []hcl.Traversal) {
	for _, ref := range refs {
		if name, ok := config.NameAt(ref, 1); ok && ref.RootName() == root {
			members[name], _ = hcl.GetAttr(theirs, name, nil)
		}
	}
}

func (l *lookup) setWhole(root string, r result) {
	l.whole[root], l.diags = r.value, diag.Merge(l.diags, r.diags)
}

func (l *lookup) setMember(root, name string, r result) {
	if l.members[root] == nil {
		l.members[root] = map[string]cty.Value{}
	}
	if r.value != cty.NilVal {
		l.members[root][name] = r.value
	}
	l.diags = diag.Merge(l.diags, r.diags)
}

func (l *lookup) resolve(ref hcl.Traversal) {
	e, root, at := l.evaluator, ref.RootName(), ref.SourceRange()
	if value, ok := l.bound[root]; ok {
		l.whole[root] = value
		return
	}
	name, named := config.NameAt(ref, 1)
	switch {
	case root == "self":
		l.setWhole(root, e.selfFromApply(at))
	case root == "count" || root == "each" || root == "captured":
		l.setWhole(root, l.instanceName(ref))
	case !named:
		l.setWhole(root, failed(e.bareName(root, at)))
	case root == "var":
		l.setMember(root, name, l.variable(name, at))
	case root == "local" && e.Config.Locals[name] != nil:
		l.setMember(root, name, l.local(e.Config.Locals[name], at))
	case root == "local" && !e.Root.Declares(tfmodule.Local, name):
		l.setMember(root, name, failed(e.unknownLocal(name, at)))
	case root == "path" || root == "terraform" || root == "tofu":
		l.setMember(root, name, e.builtIn(root, name, at))
	case e.Config.Target(root, name) != nil:
		value, diags := e.TargetValue(e.Config.Target(root, name), l.known)
		l.setMember(root, name, result{value, diags})
	case root == "target":
		l.setMember(root, name, failed(e.Config.UnknownTarget(name, at)))
	case root == "output" || root == "outputs":
		l.setWhole(root, failed(diag.Error(at, "Unknown name", "A Terraform output is a variable here: write var.%s.", name)))
	default:
		l.terraformName(ref, name)
	}
}

// variable leaves out a variable that nothing gives if try or can is there to
// catch that, since Terraform leaves out a null output.
func (l *lookup) variable(name string, at hcl.Range) result {
	r, exists := l.evaluator.variable(name, at)
	if !exists && !isTried(l.expr, at) {
		return failed(l.evaluator.missingVariable(name, at))
	}
	return r
}

// isTried reports whether a place is in can(), or in try() before its last resort.
func isTried(expr hcl.Expression, at hcl.Range) (tried bool) {
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return false
	}
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			for i, arg := range call.Args {
				guards := call.Name == "can" || call.Name == "try" && i < len(call.Args)-1
				tried = tried || guards && arg.Range().Overlaps(at)
			}
		}
		return nil
	})
	return tried
}

func (l *lookup) instanceName(ref hcl.Traversal) result {
	root := ref.RootName()
	if l.resource != nil && root != "captured" {
		// Each reference replaces the object, so all are asked for together.
		refs := slices.DeleteFunc(l.expr.Variables(), func(r hcl.Traversal) bool { return r.RootName() != root })
		ctx, diags := l.resource.Context(refs)
		if value, ok := ctx.Variables[root]; ok {
			return result{value, diags}
		}
		return failed(diags)
	}
	where := map[string]string{
		"count":    "in a target that has count, and not in locals or in count, serial and max_fail_percentage",
		"each":     "in a target that has for_each, and not in locals or in for_each, serial and max_fail_percentage",
		"captured": "in provisioner and connection blocks, and in locals that only they use",
	}
	return failed(diag.Error(ref.SourceRange(), "Reference to "+root+" out of place", "%s can be used only %s.", root, where[root]))
}

var rootNames = []string{"var", "local", "self", "each", "count", "path", "terraform", "target", "captured", "module", "data"}

func (e *Evaluator) bareName(root string, at hcl.Range) hcl.Diagnostics {
	hint := diag.Suggest(root, rootNames)
	switch {
	case slices.Contains(rootNames, root):
		return diag.Error(at, "Invalid reference", "%s cannot be used whole: write %[1]s.NAME.", root)
	case e.Config.Variables[root] != nil:
		hint = " Did you mean var." + root + "?"
	case e.Config.Locals[root] != nil:
		hint = " Did you mean local." + root + "?"
	}
	return diag.Error(at, "Unknown name", "There is nothing named %q.%s\n\nText needs quotes, and a shell's variable is written $${%[1]s}.", root, hint)
}

// terraformName passes a name to the root module, if it can be one of its names.
func (l *lookup) terraformName(ref hcl.Traversal, name string) {
	root := ref.RootName()
	// Resource types start with their provider's name and an underscore.
	if hint := diag.Suggest(root, rootNames); !slices.Contains(rootNames, root) && !strings.Contains(root, "_") && (hint != "" || l.evaluator.Checking) {
		l.setWhole(root, failed(diag.Error(ref.SourceRange(), "Unknown name", "There is nothing named %q.%s", root, hint)))
	} else if l.evaluator.Checking {
		l.setMember(root, name, result{value: cty.DynamicVal})
	} else {
		l.forRoot = append(l.forRoot, ref)
	}
}

func (e *Evaluator) builtIn(root, name string, at hcl.Range) result {
	if root != "path" && name == "applying" {
		return result{value: cty.True} // Provisioners run during an apply.
	}
	values := map[string]string{"workspace": e.Workspace}
	if root == "path" {
		cwd, err := filepath.Abs(e.Cwd)
		if err != nil && name == "cwd" {
			return failed(diag.Error(at, "Cannot find the working directory", "%s.", err))
		}
		values = map[string]string{"module": filepath.ToSlash(filepath.Dir(at.Filename)), "root": ".", "cwd": filepath.ToSlash(cwd)}
	}
	if value, ok := values[name]; ok {
		return result{value: cty.StringVal(value)}
	}
	names := slices.Sorted(maps.Keys(values))
	return failed(diag.Error(at, "Unknown attribute of "+root, "%s has only %s.%s", root, strings.Join(names, ", "), diag.Suggest(name, names)))
}

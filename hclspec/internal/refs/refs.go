// Package refs finds what an expression refers to, without evaluating it. It
// follows a reference further than [hcl.Expression.Variables] does: through
// computed keys, splats and for expressions.
package refs

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
)

// Reference is a name in an expression that no loop of it binds.
type Reference struct {
	hcl.Traversal
	// Paths are the ways in which the expression goes into the value. Each starts
	// with the reference's own steps, and all that lies beyond its end may be read.
	Paths []Path
	// Tried is set within can(), and within try() before its last resort.
	Tried bool
}

// Path leads from a value to a part of it.
type Path []Step

// Name returns the name at step i, or "".
func (p Path) Name(i int) string {
	if i >= len(p) {
		return ""
	}
	return p[i].Name
}

// Step is one step of a path. The zero value is a step to any part.
type Step struct {
	// Name is set for .NAME and ["NAME"].
	Name string
	// Key is the name or index, if it can be evaluated outside the expression.
	Key   hcl.Expression
	Splat bool
	Range hcl.Range
}

// In returns the references of an expression, in the order written.
func In(expr hcl.Expression) []Reference {
	expr = exprs.Native(expr)
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return nil
	}
	t := &tree{parent: map[hclsyntax.Expression]hclsyntax.Expression{}, free: map[hcl.Range]bool{}}
	for _, ref := range funcs.Variables(expr) {
		t.free[ref.SourceRange()] = true
	}
	_ = hclsyntax.Walk(native, t)

	var found []Reference
	for _, node := range t.names {
		if t.free[node.Traversal.SourceRange()] {
			found = append(found, Reference{node.Traversal, t.follow(node, PathOf(node.Traversal)), t.isTried(node)})
		}
	}
	return found
}

// Of returns the reference that is a traversal and no more.
func Of(traversal hcl.Traversal) Reference {
	return Reference{Traversal: traversal, Paths: []Path{PathOf(traversal)}}
}

// Names returns the leading names that together say what a reference is to, such
// as data, aws_ami and debian. It reports false if some are missing.
func Names(ref hcl.Traversal) (names []string, complete bool) {
	count := 2
	switch ref.RootName() {
	case "self":
		count = 1
	case "data", "resource", "ephemeral":
		count = 3
	}
	names = []string{ref.RootName()}
	for len(names) < count {
		name, ok := NameAt(ref, len(names))
		if !ok {
			return names, false
		}
		names = append(names, name)
	}
	return names, true
}

// NameAt returns the step at index i of a reference, if it is .NAME or ["NAME"].
func NameAt(ref hcl.Traversal, i int) (string, bool) {
	if i >= len(ref) {
		return "", false
	}
	switch step := ref[i].(type) {
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String && step.Key.IsKnown() && !step.Key.IsNull() {
			return step.Key.AsString(), true
		}
	}
	return "", false
}

// PathOf returns a step for each of a traversal.
func PathOf(ref hcl.Traversal) Path {
	path := make(Path, len(ref))
	for i, step := range ref {
		at := step.SourceRange()
		path[i].Range = at
		if name, ok := NameAt(ref, i); ok {
			path[i].Name, path[i].Key = name, hcl.StaticExpr(cty.StringVal(name), at)
		} else if index, ok := step.(hcl.TraverseIndex); ok {
			path[i].Key = hcl.StaticExpr(index.Key, at)
		}
	}
	return path
}

// A tree is an expression in which each node knows its parent.
type tree struct {
	parent map[hclsyntax.Expression]hclsyntax.Expression
	names  []*hclsyntax.ScopeTraversalExpr
	free   map[hcl.Range]bool
	stack  []hclsyntax.Expression
}

// Enter implements [hclsyntax.Walker].
func (t *tree) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if expr, ok := node.(hclsyntax.Expression); ok {
		if len(t.stack) > 0 {
			t.parent[expr] = t.stack[len(t.stack)-1]
		}
		t.stack = append(t.stack, expr)
	}
	if name, ok := node.(*hclsyntax.ScopeTraversalExpr); ok {
		t.names = append(t.names, name)
	}
	return nil
}

// Exit implements [hclsyntax.Walker].
func (t *tree) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(hclsyntax.Expression); ok {
		t.stack = t.stack[:len(t.stack)-1]
	}
	return nil
}

func (t *tree) isTried(expr hclsyntax.Expression) bool {
	for ; expr != nil; expr = t.parent[expr] {
		call, ok := t.parent[expr].(*hclsyntax.FunctionCallExpr)
		if ok && (call.Name == "can" || call.Name == "try" && expr != call.Args[len(call.Args)-1]) {
			return true
		}
	}
	return false
}

func (t *tree) follow(expr hclsyntax.Expression, path Path) []Path {
	switch parent := t.parent[expr].(type) {
	case *hclsyntax.ParenthesesExpr:
		return t.follow(parent, path)
	case *hclsyntax.RelativeTraversalExpr:
		return t.follow(parent, slices.Concat(path, PathOf(parent.Traversal)))
	case *hclsyntax.IndexExpr:
		if parent.Collection == expr {
			return t.follow(parent, slices.Concat(path, Path{t.computed(parent.Key)}))
		}
	case *hclsyntax.FunctionCallExpr:
		// values() changes the keys, so only a walk over all of them is followed.
		if parent.Name == "values" && !parent.ExpandFinal {
			return t.overElements(parent, path, Step{})
		}
	}
	return t.overElements(expr, path, Step{Splat: true})
}

// overElements follows a for expression over expr, or a splat, for which it takes the given step.
func (t *tree) overElements(expr hclsyntax.Expression, path Path, splat Step) []Path {
	switch parent := t.parent[expr].(type) {
	case *hclsyntax.SplatExpr:
		if each, ok := parent.Each.(*hclsyntax.RelativeTraversalExpr); ok && parent.Source == expr && each.Source == parent.Item {
			return []Path{slices.Concat(path, Path{splat}, PathOf(each.Traversal))}
		}
	case *hclsyntax.ForExpr:
		var paths []Path
		for _, name := range t.names {
			inside := parent.SrcRange.ContainsOffset(name.SrcRange.Start.Byte) && name.SrcRange.Start.Byte >= parent.CollExpr.Range().End.Byte
			if parent.CollExpr == expr && inside && name.Traversal.RootName() == parent.ValVar {
				paths = append(paths, t.follow(name, slices.Concat(path, Path{{}}, PathOf(name.Traversal)[1:]))...)
			}
		}
		if paths != nil {
			return paths
		}
	}
	return []Path{path}
}

func (t *tree) computed(key hclsyntax.Expression) Step {
	for _, ref := range key.Variables() {
		if !t.free[ref.SourceRange()] {
			return Step{}
		}
	}
	return Step{Key: key}
}

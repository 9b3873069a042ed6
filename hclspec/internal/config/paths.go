package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// access is one step from a value to a part of it. The zero value is a step to
// any part.
type access struct {
	// name is set for .NAME and ["NAME"].
	name string
	// key is the name or index, if it can be evaluated outside the expression.
	key   hcl.Expression
	splat bool
}

// syntaxTree follows references further than [hcl.Expression.Variables] does:
// through computed keys, splats and for expressions.
type syntaxTree struct {
	parent     map[hclsyntax.Expression]hclsyntax.Expression
	references []*hclsyntax.ScopeTraversalExpr
	free       map[hcl.Range]bool
	stack      []hclsyntax.Expression
}

func newSyntaxTree(expr hclsyntax.Expression) *syntaxTree {
	t := &syntaxTree{parent: map[hclsyntax.Expression]hclsyntax.Expression{}, free: map[hcl.Range]bool{}}
	for _, ref := range expr.Variables() {
		t.free[ref.SourceRange()] = true
	}
	_ = hclsyntax.Walk(expr, t)
	return t
}

// Enter implements [hclsyntax.Walker].
func (t *syntaxTree) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if expr, ok := node.(hclsyntax.Expression); ok {
		if len(t.stack) > 0 {
			t.parent[expr] = t.stack[len(t.stack)-1]
		}
		t.stack = append(t.stack, expr)
	}
	if ref, ok := node.(*hclsyntax.ScopeTraversalExpr); ok {
		t.references = append(t.references, ref)
	}
	return nil
}

// Exit implements [hclsyntax.Walker].
func (t *syntaxTree) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, ok := node.(hclsyntax.Expression); ok {
		t.stack = t.stack[:len(t.stack)-1]
	}
	return nil
}

// paths returns the ways in which the expression goes into a reference. Each
// starts with the reference's own steps.
func (t *syntaxTree) paths(ref hcl.Traversal) [][]access {
	for _, expr := range t.references {
		if expr.Traversal.SourceRange() == ref.SourceRange() {
			return t.follow(expr, accesses(ref))
		}
	}
	return [][]access{accesses(ref)}
}

func (t *syntaxTree) follow(expr hclsyntax.Expression, path []access) [][]access {
	switch parent := t.parent[expr].(type) {
	case *hclsyntax.ParenthesesExpr:
		return t.follow(parent, path)
	case *hclsyntax.RelativeTraversalExpr:
		return t.follow(parent, slices.Concat(path, accesses(parent.Traversal)))
	case *hclsyntax.IndexExpr:
		if parent.Collection == expr {
			return t.follow(parent, slices.Concat(path, []access{t.computed(parent.Key)}))
		}
	case *hclsyntax.FunctionCallExpr:
		// values() changes the keys, so only a walk over all of them is followed.
		if parent.Name == "values" && !parent.ExpandFinal {
			return t.overElements(parent, path)
		}
	}
	return t.overElements(expr, path)
}

// overElements follows a splat or a for expression over expr.
func (t *syntaxTree) overElements(expr hclsyntax.Expression, path []access) [][]access {
	switch parent := t.parent[expr].(type) {
	case *hclsyntax.SplatExpr:
		if each, ok := parent.Each.(*hclsyntax.RelativeTraversalExpr); ok && parent.Source == expr && each.Source == parent.Item {
			return [][]access{slices.Concat(path, []access{{splat: true}}, accesses(each.Traversal))}
		}
	case *hclsyntax.ForExpr:
		var paths [][]access
		for _, ref := range t.references {
			inside := parent.SrcRange.ContainsOffset(ref.SrcRange.Start.Byte) && ref.SrcRange.Start.Byte >= parent.CollExpr.Range().End.Byte
			if parent.CollExpr == expr && inside && ref.Traversal.RootName() == parent.ValVar {
				paths = append(paths, t.follow(ref, slices.Concat(path, []access{{}}, accesses(ref.Traversal)[1:]))...)
			}
		}
		if paths != nil {
			return paths
		}
	}
	return [][]access{path}
}

func (t *syntaxTree) computed(key hclsyntax.Expression) access {
	for _, ref := range key.Variables() {
		if !t.free[ref.SourceRange()] {
			return access{}
		}
	}
	return access{key: key}
}

func accesses(ref hcl.Traversal) []access {
	path := make([]access, len(ref))
	for i, step := range ref {
		if name, ok := NameAt(ref, i); ok {
			path[i] = access{name: name, key: hcl.StaticExpr(cty.StringVal(name), step.SourceRange())}
		} else if index, ok := step.(hcl.TraverseIndex); ok {
			path[i].key = hcl.StaticExpr(index.Key, step.SourceRange())
		}
	}
	return path
}

package tfmodule

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
)

const providerPrefix = "provider::"

// References is [funcs.Variables], except that it sees which output is meant in
// forms such as module.app[count.index].ip and module.app[*].ip, so that
// [Scope.Context] evaluates no other. It also gives each call of a provider's
// function as a reference, which Context refuses even within try.
func References(expr hcl.Expression) []hcl.Traversal {
	expr = exprs.Native(expr)
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return expr.Variables()
	}
	var refs []hcl.Traversal
	longer := map[hcl.Range][]hcl.Traversal{} // by the range of the root name
	_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && strings.HasPrefix(call.Name, providerPrefix) {
			refs = append(refs, hcl.Traversal{hcl.TraverseRoot{Name: call.Name, SrcRange: call.NameRange}})
		}
		// Outer nodes come first, and say most.
		if found := moduleUses(node); len(found) > 0 && longer[found[0][0].SourceRange()] == nil {
			longer[found[0][0].SourceRange()] = found
		}
		return nil
	})
	for _, ref := range funcs.Variables(expr) {
		if found := longer[ref[0].SourceRange()]; found != nil {
			refs = append(refs, found...)
		} else {
			refs = append(refs, ref)
		}
	}
	return refs
}

// moduleUses returns what node reads, if it is a chain that starts at a module.
func moduleUses(node hclsyntax.Node) []hcl.Traversal {
	loop, ok := node.(*hclsyntax.ForExpr)
	if !ok {
		if ref := moduleChain(node); ref != nil {
			return []hcl.Traversal{ref}
		}
		return nil
	}
	collection := moduleChain(loop.CollExpr)
	var uses []hcl.Traversal
	for _, part := range []hclsyntax.Expression{loop.KeyExpr, loop.ValExpr, loop.CondExpr} {
		if part == nil || collection == nil {
			continue
		}
		for _, ref := range part.Variables() {
			if ref.RootName() == loop.ValVar {
				uses = append(uses, slices.Concat(collection, anyKey(loop.CollExpr), ref[1:]))
			}
		}
	}
	return uses
}

func anyKey(at hcl.Expression) hcl.Traversal {
	return hcl.Traversal{hcl.TraverseIndex{Key: cty.DynamicVal, SrcRange: at.Range()}}
}

func moduleChain(node hclsyntax.Node) hcl.Traversal {
	extend := func(source hclsyntax.Node, steps ...hcl.Traversal) hcl.Traversal {
		if start := moduleChain(source); start != nil {
			return append(slices.Clone(start), slices.Concat(steps...)...)
		}
		return nil
	}
	switch e := node.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if e.Traversal.RootName() == "module" {
			return e.Traversal
		}
	case *hclsyntax.IndexExpr:
		return extend(e.Collection, anyKey(e))
	case *hclsyntax.RelativeTraversalExpr:
		if _, splat := e.Source.(*hclsyntax.SplatExpr); splat {
			return moduleChain(e.Source) // the steps apply to the list of results
		}
		return extend(e.Source, e.Traversal)
	case *hclsyntax.SplatExpr:
		each, ok := e.Each.(*hclsyntax.RelativeTraversalExpr)
		if !ok || each.Source != e.Item {
			return nil
		}
		if call, ok := e.Source.(*hclsyntax.FunctionCallExpr); ok && call.Name == "values" && len(call.Args) == 1 {
			return extend(call.Args[0], anyKey(e), each.Traversal)
		}
		return extend(e.Source, hcl.Traversal{hcl.TraverseSplat{SrcRange: e.Range()}}, each.Traversal)
	}
	return nil
}

package eval

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/refs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
)

// Identity returns a text that changes whenever the expression's value would,
// given the same captured values.
func (s *Scope) Identity(expr hcl.Expression) string {
	e, ctx := s.module.evaluator, s.context(expr)
	w := &identityWalker{context: ctx}
	w.WriteString(ctx.filesRead())
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.Walk(native, w)
	}
	if at := expr.Range(); !w.whollyKnown {
		w.Write(at.SliceBytes(e.Parser.Files()[at.Filename].Bytes))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(w.String())))
}

// filesRead returns what the expression reads from files, also within templates and loops.
func (c *context) filesRead() string {
	e := c.scope.module.evaluator
	e.reads = &strings.Builder{}
	defer func() { e.reads = nil }()
	_, _ = c.value(c.expr)
	return e.reads.String()
}

func (e *Evaluator) noteRead(v cty.Value) {
	if e.reads != nil {
		fmt.Fprintf(e.reads, "%x\n", sha256.Sum256([]byte(sensitive.Reveal(v))))
	}
}

// identityWalker writes the values of the largest parts that are known.
type identityWalker struct {
	strings.Builder
	*context
	whollyKnown bool
	// depth is that of the node, and done that of the known part around it.
	depth, done int
	// template is the path of the last templatefile, and indexed the last collection.
	template, indexed hclsyntax.Expression
}

// Enter implements [hclsyntax.Walker].
func (w *identityWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	w.depth++
	expr, ok := node.(hclsyntax.Expression)
	if !ok || w.done > 0 {
		return nil
	}
	// Looking through all of a target for each instance that reads one would be quadratic.
	if ref, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok && expr == w.indexed && len(w.scope.Uses(ref).Targets) > 0 {
		w.reference(ref.Traversal, cty.DynamicVal)
		return nil
	}
	value, diags := w.value(expr)
	if !diags.HasErrors() && value.IsWhollyKnown() {
		w.done, w.whollyKnown = w.depth, w.depth == 1
		w.known(value, expr == w.template)
		return nil
	}
	switch expr := expr.(type) {
	case *hclsyntax.FunctionCallExpr:
		if strings.TrimPrefix(expr.Name, "core::") == "templatefile" && len(expr.Args) > 0 {
			w.template = expr.Args[0]
		}
	case *hclsyntax.ScopeTraversalExpr:
		w.reference(expr.Traversal, value)
	case *hclsyntax.IndexExpr:
		w.indexed = expr.Collection
		w.WriteString(sensitive.Reveal(value))
	}
	return nil
}

// Exit implements [hclsyntax.Walker].
func (w *identityWalker) Exit(hclsyntax.Node) hcl.Diagnostics {
	if w.done == w.depth {
		w.done = 0
	}
	w.depth--
	return nil
}

// known writes a template's text in place of its path, which may differ from
// one checkout to the next.
func (w *identityWalker) known(value cty.Value, isTemplatePath bool) {
	if path, _ := value.Unmark(); isTemplatePath && path.Type() == cty.String && !path.IsNull() {
		if text, err := textfile.ReadFile(path.AsString(), textfile.MaxSource); err == nil {
			value = cty.StringVal(string(text))
		}
	}
	w.WriteString(sensitive.Reveal(value) + "\n")
}

func (w *identityWalker) reference(ref hcl.Traversal, value cty.Value) {
	s, root := w.scope, ref.RootName()
	name, _ := refs.NameAt(ref, 1)
	switch local := s.module.config.Locals[name]; {
	case root == "local" && local != nil:
		home := s.lasting(s.Uses(local.Expr))
		identity := s.module.remember(home, "the identity of local."+name, ref.SourceRange(), func() result {
			return result{value: cty.StringVal(s.forLocals().Identity(local.Expr))}
		})
		if !identity.failed() {
			w.WriteString(identity.value.AsString())
		}
	case root == "var" && s.caller != nil && s.module.include.Input(name) != nil:
		w.WriteString(s.caller.Identity(s.module.include.Input(name)) + sensitive.Reveal(value))
	case root != "target":
		// A resource block may be known in part.
		w.WriteString(sensitive.Reveal(value))
	}
}

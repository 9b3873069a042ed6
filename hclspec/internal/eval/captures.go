package eval

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
)

// checkTargetUses finds the mistakes that evaluation misses while a target's
// instances are unknown.
func checkTargetUses(uses *config.Uses) (diags hcl.Diagnostics) {
	for _, use := range uses.Targets {
		t := use.Target
		if use.Key != nil {
			if key, _ := use.Key.Value(nil); key.RawEquals(cty.StringVal("captured")) {
				diags = append(diags, diag.Error(use.Range, "Missing instance key",
					"%s has several instances, so name one: %s.%s[KEY].captured", t.Address(), t.Root, t.Name)...)
			}
		}
		if names, complete := t.CaptureNames(); complete && use.Name != "" && !slices.Contains(names, use.Name) {
			diags = append(diags, diag.Error(use.Range, "Unknown captured value",
				"No step of %s has capture = %q.%s", t.Address(), use.Name, diag.Suggest(use.Name, names))...)
		}
	}
	return diags
}

// explain rewords HCL's errors about a missing attribute of captured, and drops
// those that only repeat what checkTargetUses found.
func (s *Scope) explain(expr hcl.Expression, diags hcl.Diagnostics) (better hcl.Diagnostics) {
	uses, found := s.evaluator.Config.Uses(expr), s.evaluator.referencesOf(expr).diags
	for _, d := range diags {
		missing := d.Summary == "Unsupported attribute" && d.Subject != nil
		if !missing || !slices.ContainsFunc(found, func(f *hcl.Diagnostic) bool {
			return f.Summary == "Missing instance key" || f.Summary == "Unknown captured value"
		}) {
			better = append(better, s.reword(d, missing, uses))
		}
	}
	return better
}

func (s *Scope) reword(d *hcl.Diagnostic, missing bool, uses *config.Uses) *hcl.Diagnostic {
	for _, use := range uses.Captured {
		if own := s.bound["captured"]; missing && use.Range.Overlaps(*d.Subject) && own.Type().IsObjectType() && !own.Type().HasAttribute(use.Name) {
			return diag.Error(use.Range, "Unknown captured value", "No earlier step of this instance that will run has capture = %q.%s",
				use.Name, diag.Suggest(use.Name, slices.Collect(maps.Keys(own.Type().AttributeTypes()))))[0]
		}
	}
	for _, use := range uses.Targets {
		if missing && use.Name != "" && strings.Contains(d.Detail, strconv.Quote(use.Name)) {
			return diag.Error(*d.Subject, "Unknown captured value",
				"No step of %s that will run has capture = %q. Check its enabled and when arguments.", use.Target.Address(), use.Name)[0]
		}
	}
	return d
}

// Sketch evaluates an expression as far as it can: the unknown parts of its
// strings read [sensitive.Unknown].
func (s *Scope) Sketch(expr hcl.Expression) cty.Value {
	ctx, _ := s.context(expr)
	return sketch(expr, ctx)
}

func sketch(expr hcl.Expression, ctx *hcl.EvalContext) cty.Value {
	value, _ := expr.Value(ctx)
	if value.IsWhollyKnown() {
		return value
	}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		elements := make([]cty.Value, len(expr.Exprs))
		for i, element := range expr.Exprs {
			elements[i] = sketch(element, ctx)
		}
		return cty.TupleVal(elements)
	case *hclsyntax.TemplateExpr:
		filled := &hclsyntax.TemplateExpr{}
		for _, part := range expr.Parts {
			text := sketch(part, ctx)
			if !text.IsWhollyKnown() {
				text = cty.StringVal(sensitive.Unknown)
			}
			filled.Parts = append(filled.Parts, &hclsyntax.LiteralValueExpr{Val: text})
		}
		value, _ = filled.Value(ctx)
	}
	return value
}

// Identity returns a text that changes whenever the expression's value would,
// given the same captured values.
func (s *Scope) Identity(expr hcl.Expression) string {
	ctx, _ := s.context(expr)
	w := &identityWalker{scope: s, ctx: ctx}
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.Walk(native, w)
	}
	if at := expr.Range(); !w.whollyKnown {
		w.Write(at.SliceBytes(s.evaluator.Parser.Files()[at.Filename].Bytes))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(w.String())))
}

// identityWalker writes the values of the largest parts that are known.
type identityWalker struct {
	strings.Builder
	scope       *Scope
	ctx         *hcl.EvalContext
	whollyKnown bool
	// depth is that of the node, and done that of the known part around it.
	depth, done int
	template    hclsyntax.Expression
}

// Enter implements [hclsyntax.Walker].
func (w *identityWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	w.depth++
	expr, ok := node.(hclsyntax.Expression)
	if !ok || w.done > 0 {
		return nil
	}
	if value, diags := expr.Value(w.ctx); !diags.HasErrors() && value.IsWhollyKnown() {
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
		w.reference(expr.Traversal)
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

func (w *identityWalker) reference(ref hcl.Traversal) {
	e := w.scope.evaluator
	name, _ := config.NameAt(ref, 1)
	switch local := e.Config.Locals[name]; {
	case ref.RootName() == "local" && local != nil:
		identity, ok := e.identities[name]
		if !ok {
			e.identities[name] = "" // A cycle ends here.
			identity = w.scope.forLocals().Identity(local.Expr)
			e.identities[name] = identity
		}
		w.WriteString(identity)
	case ref.RootName() != "target":
		// An iterator, or a resource block, may be known in part.
		value, _ := ref.TraverseAbs(w.ctx)
		w.WriteString(sensitive.Reveal(value))
	}
}

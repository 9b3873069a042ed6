package eval

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// Maker implements [Source]. It does not read state for that alone.
func (s *Stored) Maker(path string) string {
	if !s.stateIsRead {
		return s.evaluator.Root.MayMake(path)
	}
	state, _ := s.state()
	wanted, err := filepath.Abs(path)
	if state == nil || err != nil {
		return ""
	}
	for stored, object := range matches(state, inputs.Address{}) {
		name := tfmodule.FileArgument(stored.Resource)
		if name == "" {
			continue
		}
		value, _ := hcl.GetAttr(object.Value(), name, nil)
		if made, _ := filepath.Abs(s.sources.Path(textOf(value))); made == wanted {
			return stored.String() + object.Key.String()
		}
	}
	return ""
}

// textOf returns "" for all but a known string.
func textOf(value cty.Value) string {
	value, _ = value.Unmark()
	key, _ := inputs.KeyOf(value)
	return key.Name
}

// MadeBy is the hint for a missing file of which [Source.Maker] has given an address.
func MadeBy(address string) string {
	return fmt.Sprintf("Terraform makes it, with %s, where it applies. Apply here first, or use that resource's content in place of the file.", address)
}

// hintOfMaker adds to the error of a function that did not find a file which Terraform makes.
func (e *Evaluator) hintOfMaker(d *hcl.Diagnostic) *hcl.Diagnostic {
	call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d)
	if !ok || !exprs.ReadsFiles(call.CalledFunctionName()) || d.Expression == nil {
		return d
	}
	arg := d.Expression
	if whole, ok := arg.(*hclsyntax.FunctionCallExpr); ok && whole.Name == call.CalledFunctionName() && len(whole.Args) > 0 {
		arg = whole.Args[0]
	}
	value, _ := arg.Value(d.EvalContext)
	if _, err := os.Stat(textOf(value)); err == nil || textOf(value) == "" {
		return d
	}
	hinted := *d
	if maker := e.Source.Maker(textOf(value)); maker != "" {
		hinted.Detail += "\n\n" + MadeBy(maker)
	}
	return &hinted
}

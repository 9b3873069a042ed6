package sensitive

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/secret"
)

func TestUnknownValuesAreShownAsAsked(t *testing.T) {
	tracker := NewTracker(&secret.Set{})
	v := cty.TupleVal([]cty.Value{cty.DynamicVal})
	for got, want := range map[string]string{
		"show " + tracker.Show(v, false):             "show [\n  (known later),\n]",
		"as " + tracker.ShowAs(v, false, AfterApply): "as [\n  (known after apply),\n]",
		"reveal " + Reveal(v):                        "reveal [\n  (known later),\n]",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

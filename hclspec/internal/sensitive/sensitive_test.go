package sensitive

import (
	"fmt"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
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

func TestReleasedKeysAreFoundAmongMany(t *testing.T) {
	for _, n := range []int{3, 3 * maxSought} {
		secrets := &secret.Set{}
		tracker := NewTracker(secrets)
		for i := range n {
			key := cty.StringVal(fmt.Sprintf("host-%02d", i))
			tracker.Add(key.Mark(funcs.Sensitive))
			tracker.Call(funcs.Call{Name: "nonsensitive", Result: key})
		}
		tracker.Disclose(cty.StringVal("host-00 and host-02"))
		tracker.Publish()
		if got, want := secrets.Mask("host-00 host-01 host-02"), "host-00 "+secret.Placeholder+" host-02"; got != want {
			t.Errorf("among %d: got %q, want %q", n, got, want)
		}
	}
}

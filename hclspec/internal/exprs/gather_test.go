package exprs_test

import (
	"fmt"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfprov/hclspec/internal/exprs"
)

func TestGatheringChangesNoConversion(t *testing.T) {
	ctx := newPlanner(nil).context(fleet(t, 3), 0)
	gathered := 0
	for _, source := range []string{
		`[]`, `{}`, `["b", "a", "b"]`, `[2, 1]`, `[true]`, `["a", 1]`, `["a", null]`, `["a", tostring(null)]`, `["a", later]`, `[later, later]`,
		`["a", anything]`, `web[*].pw`, `web`, `hidden`, `vault`, `{ a = 1, b = 2 }`, `{ a = pin, b = later }`, `{ a = 1, b = "x" }`, `[["a"]]`,
	} {
		v, _ := exprs.Evaluate(parse(t, source), ctx)
		for _, element := range []cty.Type{cty.String, cty.Number, cty.DynamicPseudoType, cty.List(cty.String), cty.EmptyObject} {
			for _, ty := range []cty.Type{cty.List(element), cty.Set(element), cty.Map(element), element} {
				ready := exprs.Gather(v, ty)
				if !ready.RawEquals(v) {
					gathered++
				}
				want, wantErr := convert.Convert(v, ty)
				got, err := convert.Convert(ready, ty)
				if (err == nil) != (wantErr == nil) || err == nil && !got.RawEquals(want) {
					t.Errorf("%s as %#v: got %#v, %v; want %#v, %v", source, ty, got, err, want, wantErr)
				}
			}
		}
		for _, call := range []string{`join(",", %s)`, `sort(%s)`, `zipmap(%s, %[1]s)`, `setunion(%s, [])`, `alltrue(%s)`, `compact(%s)`} {
			expr := parse(t, fmt.Sprintf(call, source))
			want, wantDiags := expr.Value(ctx)
			if got, diags := exprs.Evaluate(expr, ctx); !got.RawEquals(want) || len(diags) != len(wantDiags) {
				t.Errorf(call+": got %#[2]v, %v; want %#v, %v", source, got, diags, want, wantDiags)
			}
		}
	}
	if gathered < 30 {
		t.Errorf("only %d values were gathered", gathered)
	}
}

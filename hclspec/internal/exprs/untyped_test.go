package exprs_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/exprs"
)

func TestOnlyAStateWithoutSchemasComparesLeniently(t *testing.T) {
	value := cty.ObjectVal(values{"a": cty.ObjectVal(values{
		"b": cty.TupleVal([]cty.Value{cty.StringVal("p")}), "none": cty.NullVal(cty.DynamicPseudoType),
	})})
	for _, c := range []struct{ source, typed, untyped string }{
		{`NAME.a.b == tolist(["p"])`, "false", "true"},
		{`toset(["p"]) != NAME.a.b`, "true", "false"},
		{`NAME.a.b == ["p"]`, "true", "true"},
		{`[for item in [NAME] : item.a.b == tolist(["p"])][0]`, "false", "true"},
		{`[for NAME in [{ a = { b = ["p"] } }] : NAME.a.b == tolist(["p"])][0]`, "false", "false"},
		{`{ NAME = "p" } == tomap({ NAME = "p" })`, "false", "false"},
		{`contains(["p"], NAME.a.none)`, "false", "false"},
		{`contains(["p"], null)`, "an error", "an error"},
	} {
		for _, name := range []string{"x", "my_x", "self", "data", "module"} {
			source := strings.ReplaceAll(c.source, "NAME", name)
			for untyped, want := range map[bool]string{false: c.typed, true: c.untyped} {
				setting := exprs.Setting{Untyped: func(hcl.Traversal) bool { return untyped }}
				result, diags := setting.Evaluate(parse(t, source), newPlanner(nil).context(values{name: value}, 0))
				got := "an error"
				if !diags.HasErrors() {
					got = map[bool]string{false: "false", true: "true"}[result.True()]
				}
				if got != want {
					t.Errorf("%s, untyped %t: got %s, want %s", source, untyped, got, want)
				}
			}
		}
	}
}

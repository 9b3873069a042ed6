package funcs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func TestTemplatesCallProvidedFunctions(t *testing.T) {
	shout := define(cty.String, func(args []cty.Value) (cty.Value, error) {
		if strings.HasPrefix(args[0].AsString(), "bad") {
			return cty.NilVal, fmt.Errorf("cannot shout %s", args[0].AsString())
		}
		return cty.StringVal(strings.ToUpper(args[0].AsString())), nil
	}, marked(text("word")))
	var seen []string
	functions := Table(Options{
		OnSensitive: func(c Call) { seen = append(seen, c.Name) },
		Provided:    func(name string) (function.Function, bool) { return shout, name == "provider::loud::shout" },
	})
	render := func(template string, word cty.Value) (cty.Value, string) {
		v, diags := evaluate(functions, `templatestring(t, { w = w })`, values{"t": cty.StringVal(template), "w": word})
		return v, describe(diags, false)
	}
	const shouting = `<${provider::loud::shout(w)}>`

	if v, failure := render(shouting, cty.StringVal("hey")); !v.RawEquals(cty.StringVal("<HEY>")) || len(seen) > 0 {
		t.Errorf("a plain word gave %#v, %s, and calls %q", v, failure, seen)
	}
	v, failure := render(shouting, cty.StringVal("hunter2").Mark(Sensitive))
	if !v.RawEquals(cty.StringVal("<HUNTER2>").Mark(Sensitive)) || fmt.Sprint(seen) != "[provider::loud::shout templatestring]" {
		t.Errorf("a secret gave %#v, %s, and calls %q", v, failure, seen)
	}
	if _, failure := render(shouting, cty.StringVal("bad-hunter2").Mark(Sensitive)); failure == "" || strings.Contains(failure, "hunter2") {
		t.Errorf("a refused secret gave %q", failure)
	}
	if _, failure := render(`${provider::loud::whisper(w)}`, cty.StringVal("hey")); !strings.Contains(failure, "unknown function") {
		t.Errorf("a missing function gave %q", failure)
	}
}

package windows

import (
	"strings"
	"testing"

	"tfprov/runner/internal/transport"
)

func TestImpossibleArguments(t *testing.T) {
	longest := strings.Repeat("é", maxBatchArguments-2)
	for _, c := range []struct {
		interpreter, arg, complaint string
	}{
		{"", "tab\t% ^ & ! é", ""},
		{"", longest, ""},
		{"", longest + "é", "7801 characters"},
		{"", `"`, "args[0] holds a double quote"},
		{"cmd /c", "a\nb", "args[0] holds a double quote, a line break"},
		{"cmd /v:on /c", "a", "remove the options"},
		{"powershell -Sta -Command", "a", "remove the options"},
		{"powershell", "\"\n" + longest, ""},
		{"powershell", "\xff", "UTF-8"},
		{"python", "\x00", "NUL"},
	} {
		_, err := scriptRequest(&transport.Script{Interpreter: strings.Fields(c.interpreter), Args: []string{c.arg}}, "")
		if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%.20q for %q gave %v", c.arg, c.interpreter, err)
		}
	}
	if _, err := scriptRequest(&transport.Script{User: "other"}, ""); err == nil {
		t.Error("sudo_user was accepted")
	}
}

func TestArgumentsOnACommandLine(t *testing.T) {
	l := planLaunch(&transport.Script{Interpreter: []string{"python", "-u"}, Args: []string{"{0}", "", `a "b" \`}})
	if want := `-u "{0}" {{0}} "" "a \"b\" \\"`; l.arguments != want {
		t.Errorf("got %s, want %s", l.arguments, want)
	}
}

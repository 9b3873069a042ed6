package conformance

import "strings"

func arguments(t *trial) {
	if t.say.PrintArguments == "" {
		t.Skip("the dialect has no arguments")
	}
	h := t.login()
	args := []string{"-x", "two words", "", `"it's" ‘é’`, "$HOME `id` $(id) %PATH% *", "a\nb", `back\`, "--", "; exit 9"}
	for _, resumable := range []bool{false, true} {
		s := t.script(t.say.PrintArguments)
		s.Args, s.Resumable = args, resumable
		t.wantExit(h.Run(t.ctx, s.Script), 0, s)
		t.wantOutput(s.out, "["+strings.Join(args, "]\n[")+"]\n")
	}
}

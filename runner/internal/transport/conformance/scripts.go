package conformance

import (
	"errors"
	"fmt"
	"strings"

	"tfprov/runner/internal/transport"
)

func exitCodes(t *trial) {
	h := t.login()
	for _, terminal := range t.terminals() {
		for _, code := range []int{0, 1, 42, 143, 255} {
			s := t.script(t.say.Print("before"), t.say.Exit(code), t.say.Print("after"))
			s.Terminal = terminal
			t.wantExit(h.Run(t.ctx, s.Script), code, s)
			t.wantOutput(s.out, "before\n")
		}
	}
	if h.Stale() {
		t.Error("the login is stale, though no script changed anything")
	}
}

func counted(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintln(&b, i+1)
	}
	return b.String()
}

func output(t *trial) {
	const lines = 20000
	h := t.login()
	for _, terminal := range t.terminals() {
		s := t.script(t.say.Count(lines), t.say.Print("end"), t.say.Exit(3))
		s.Terminal = terminal
		t.wantExit(h.Run(t.ctx, s.Script), 3, s)
		t.wantOutput(s.out, counted(lines)+"end\n")
	}
}

func streams(t *trial) {
	h := t.login()
	lines := []string{t.say.Print("out1"), t.say.PrintError("err1"), t.say.Print("out2"), t.say.Exit(0)}
	for _, resumable := range []bool{false, true} {
		apart, stderr := t.script(lines...), &text{}
		apart.Stderr, apart.Resumable = stderr, resumable
		t.wantExit(h.Run(t.ctx, apart.Script), 0, apart)
		t.wantOutput(apart.out, "out1\nout2\n")
		t.wantOutput(stderr, "err1\n")

		merged := t.script(lines...)
		merged.Resumable = resumable
		t.wantExit(h.Run(t.ctx, merged.Script), 0, merged)
		if got := merged.out.String(); strings.Replace(got, "err1\n", "", 1) != "out1\nout2\n" || !strings.Contains(got, "err1") {
			t.Errorf("merged output is %q", got)
		}
	}
}

var awkwardValues = []string{
	"plain", "  spaces  around ", `'single' "double" \back\\slash\`, "$HOME $(exit 1) `exit 1` ${x} %PATH% !x! %s",
	"a;b&c|d<e>f^g(h)*?~#", "two\nlines\n", "tab\there", "-n", "é ü 日本語 🙂 ‘curly’", strings.Repeat("long ", 1000),
}

func environment(t *trial) {
	values := t.say.Values
	if values == nil {
		values = awkwardValues
	}
	variables := map[string]string{}
	var lines []string
	var want string
	for i, value := range values {
		name := fmt.Sprint("VALUE_", i)
		variables[name] = value
		lines = append(lines, t.say.PrintVariable(name))
		want += value + "\n"
	}
	h := t.login()
	for _, terminal := range t.terminals() {
		s := t.script(lines...)
		s.Environment, s.Terminal = variables, terminal
		t.wantExit(h.Run(t.ctx, s.Script), 0, s)
		t.wantOutput(s.out, want)
	}
	next := t.script(t.say.PrintVariable("VALUE_0"), t.say.Exit(0))
	t.wantExit(h.Run(t.ctx, next.Script), 0, next)
	if strings.Contains(next.out.String(), values[0]) {
		t.Error("one script's environment reached the next")
	}
}

func errexit(t *trial) {
	h := t.login()
	lenient := t.script(t.say.Fail, t.say.Print("after"), t.say.Exit(0))
	t.wantExit(h.Run(t.ctx, lenient.Script), 0, lenient)
	if !strings.Contains(lenient.out.String(), "after") {
		t.Errorf("without errexit the script stopped early: %q", lenient.out)
	}
	strict := t.script(t.say.Print("before"), t.say.Fail, t.say.Append(t.path("after"), "ran"), t.say.Exit(0))
	strict.Errexit = true
	o := h.Run(t.ctx, strict.Script)
	if exit, ok := o.(transport.Exited); !ok || exit.Code == 0 || !strings.HasPrefix(strict.out.String(), "before\n") {
		t.Errorf("with errexit: got %s and %q, want a failure after the first line", describe(o), strict.out)
	}
	t.wantLines("after", "")
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

func failingWriter(t *trial) {
	h, s, full := t.login(), t.gated(), errors.New("the disk is full")
	s.Stdout = brokenWriter{full}
	if lost := t.wantLost(h.Run(t.ctx, s.Script)); !errors.Is(lost.Err, full) {
		t.Errorf("got %v, want the writer's error", lost.Err)
	}
	t.must(h.Kill(t.ctx, s.Script))
}

func statusBesideRun(t *trial) {
	h, s := t.login(), t.gated(t.say.Exit(0))
	outcome := t.begin(h, s)
	_, _ = h.Status(ended())
	status, err := h.Status(t.ctx)
	t.must(err)
	if status != h.Facts().Status || status.Phase != transport.Running || status.RebootScheduled || !status.Boot.Known() {
		t.Errorf("the status is %+v, and was %+v at login", status, h.Facts().Status)
	}
	t.openGate()
	t.wantExit(outcome(), 0, s)
}

//go:build unix

package shell

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"tfprov/fixtures/tier"
)

func TestEveryByteSurvives(t *testing.T) {
	for _, command := range [][]string{{"sh"}, {"bash"}, {"busybox", "sh"}} {
		t.Run(command[0], func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			var program, want strings.Builder
			for range 300 {
				data := make([]byte, random.IntN(60))
				for i := range data {
					data[i] = byte(random.IntN(256))
				}
				text := strings.ReplaceAll(string(data), "\x00", "0")
				program.WriteString("printf %b " + Bytes(data) + "; printf %s " + Quote(text) + "\n")
				want.WriteString(string(data) + text)
			}
			sh := exec.Command(tier.Program(t, "shells", command[0]), command[1:]...)
			sh.Stdin = strings.NewReader(program.String())
			if got, err := sh.Output(); err != nil || string(got) != want.String() {
				t.Errorf("%d bytes came out for %d, or they differ; error: %v", len(got), want.Len(), err)
			}
		})
	}
}

func TestPath(t *testing.T) {
	for path, want := range map[string]string{
		"/a b": `'/a b'`, "-rf": `'./-rf'`, "~": `"$HOME"''`, "~/it's": `"$HOME"'/it'\''s'`, "~root/x": `'./~root/x'`, "$HOME": `'./$HOME'`,
	} {
		if got := Path(path); got != want {
			t.Errorf("Path(%q) = %s, want %s", path, got, want)
		}
	}
}

func TestNewScript(t *testing.T) {
	for _, c := range []struct {
		text, interpreter string
		errexit           bool
		wantText, command string
	}{
		{"\xef\xbb\xbfa\r\n", "", false, "#!/bin/sh\na\n", `'/bin/sh' F`},
		{"a\r\n\x00\r\n", "", false, "#!/bin/sh\na\r\n\x00\r\n", `'/bin/sh' F`},
		{"#! /usr/bin/env -S bash -x \na\n", "", true, "#! /usr/bin/env -S bash -x \nset -e; a\n", `'/usr/bin/env' '-S bash -x' F`},
		{"#!/usr/bin/python3\na\n", "", true, "#!/usr/bin/python3\na\n", `'/usr/bin/python3' F`},
		{"a\n", "sudo /bin/bash -lc", true, "set -e; a\n", `'sudo' '/bin/bash' '-l' F`},
		{"a\n", "bash -e", false, "a\n", `'bash' '-e' F`},
		{"a\n", "python3 -c", false, "a\n", `'python3' F`},
		{"a\n", "su app -c", false, "a\n", `'su' 'app' '-c' F`},
	} {
		s := NewScript([]byte(c.text), strings.Fields(c.interpreter), c.errexit)
		if string(s.Text) != c.wantText || s.Command("F") != c.command {
			t.Errorf("%q with %q: got %q run by %s", c.text, c.interpreter, s.Text, s.Command("F"))
		}
	}
}

func FuzzNewScript(f *testing.F) {
	f.Add([]byte("#!/bin/sh -e\r\necho"), true)
	f.Fuzz(func(t *testing.T, text []byte, errexit bool) {
		s := NewScript(text, nil, errexit)
		if !strings.HasPrefix(string(s.Text), "#!") || strings.Contains(s.Command("F"), "\x00") {
			t.Errorf("got %q run by %q", s.Text, s.Command("F"))
		}
	})
}

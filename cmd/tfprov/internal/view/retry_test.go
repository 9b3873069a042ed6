package view

import (
	"os/exec"
	"strings"
	"testing"

	"tfprov/fixtures/tier"
)

func TestShellsReadQuotedWordsBack(t *testing.T) {
	words := []string{"plain.hcl", `-target=worker["a b"]`, "-outputs=out.json", "it's $HOME `id` *", "~", "=x", "é\u2019", "--", "a\nb\x1b'", "##[x]", "1kb"}
	for _, shell := range []struct {
		tier, program string
		quote         func(string) string
		args          []string
	}{
		{"shells", "bash", quotePOSIX, []string{"-c", `printf '<%s>'`}},
		{"shells", "zsh", quotePOSIX, []string{"-f", "-c", `printf '<%s>'`}},
		{"pwsh", "pwsh", quotePowerShell, []string{"-NoProfile", "-Command", `function show { $args | % { [Console]::Write("<$_>") } }; show`}},
	} {
		t.Run(shell.program, func(t *testing.T) {
			for _, word := range words {
				shell.args[len(shell.args)-1] += " " + shell.quote(word)
			}
			out, err := exec.Command(tier.Program(t, shell.tier, shell.program), shell.args...).CombinedOutput()
			if err != nil {
				t.Error(err)
			}
			want(t, string(out), "<"+strings.Join(words, "><")+">")
		})
	}
}

//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"tfprov/fixtures/tier"
)

// Each script loads the completion and prints what it offers for $LINE.
func TestCompletion(t *testing.T) {
	for _, shell := range []struct {
		tier, program string
		args          []string
	}{
		{"shells", "bash", []string{"-c", `eval "$(tfprov completion bash)"
			read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_tfprov; echo "${COMPREPLY[@]}"`}},
		{"shells", "fish", []string{"--no-config", "-c", `tfprov completion fish | source; complete -C "$LINE"`}},
		// zsh completes only on a terminal.
		{"shells", "zsh", []string{"-f", "-c", `zmodload zsh/zpty; zpty z zsh -f
			zpty -w z 'source <(tfprov completion zsh); tfprov() { print -r -- "got:${*}:end"; }; print load""ed'
			zpty -r z out '*loaded*'; zpty -w z "$LINE"$'\t'
			zpty -r z out '*got:*:end*'; print -r -- ${out##*got:}; zpty -d z`}},
		{"pwsh", "pwsh", []string{"-NoProfile", "-Command", `tfprov completion powershell | Out-String | Invoke-Expression
			(TabExpansion2 $env:LINE $env:LINE.Length).CompletionMatches.CompletionText`}},
	} {
		t.Run(shell.program, func(t *testing.T) {
			t.Parallel()
			program := tier.Program(t, shell.tier, shell.program)
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			for line, want := range map[string]string{
				"tfprov val":                      "validate",
				"tfprov plan -detail":             "-detailed-exitcode",
				"tfprov run -host-key-policy acc": "accept-new",
				"tfprov completion pow":           "powershell",
				"tfprov plugin unin":              "uninstall",
			} {
				cmd := exec.CommandContext(ctx, program, shell.args...)
				cmd.Dir = t.TempDir()
				cmd.Env = append(os.Environ(), "LINE="+line, "HOME="+cmd.Dir, "TERM=xterm")
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
					t.Errorf("%q offers %q, %v; want %q", line, out, err, want)
				}
			}
		})
	}
}

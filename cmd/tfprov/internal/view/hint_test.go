package view

import (
	"strings"
	"testing"
	"time"

	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

func TestSummaryMentionsConcurrentIfThatSavesMuch(t *testing.T) {
	const s = time.Second
	for run, want := range map[event.RunFinished]string{
		{Elapsed: 18 * s, Avoidable: 15 * s}:            "-concurrent would save about 15s of 18s.",
		{Elapsed: 4 * s, Avoidable: 2 * s}:              "",
		{Elapsed: 100 * s, Avoidable: 20 * s}:           "",
		{Elapsed: 18 * s, Avoidable: 15 * s, Failed: 1}: "",
	} {
		var out strings.Builder
		v := New(Options{Stdout: Stream{Writer: &out}, Secrets: new(secret.Set)})
		v.Event(run)
		if err := v.Close(); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "-concurrent") != (want != "") {
			t.Errorf("%+v gave %q", run, out.String())
		}
	}
}

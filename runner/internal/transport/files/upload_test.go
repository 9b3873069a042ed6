package files

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/runner/internal/transport"
)

func TestFillIn(t *testing.T) {
	for command, want := range map[string]string{
		`nginx -t -c %s`:             `nginx -t -c "$f"`,
		`a '%s' && b "%s" %s.bak`:    `a "$f" && b "$f" "$f".bak`,
		`date +%%s; test 5%% %s`:     `date +%s; test 5%% "$f"`,
		`%systemroot%\check.exe %s`:  `%systemroot%\check.exe "$f"`,
		`sh -c 'named-checkconf %s'`: `sh -c 'named-checkconf "$f"'`,
	} {
		if got := FillIn(command, `"$f"`); got != want {
			t.Errorf("%s gives %s, want %s", command, got, want)
		}
	}
}

func TestSurplus(t *testing.T) {
	source := &Source{Entries: []Entry{{Path: ".", Dir: true}, {Path: "a", Dir: true}, {Path: "a/sent"}}, exclude: []string{"cache", "**/*.log"}}
	got := source.Surplus([]Found{
		{Path: "old/deep/x"}, {Path: "old", Dir: true}, {Path: "old-too"}, {Path: "old/deep", Dir: true},
		{Path: "a", Dir: true}, {Path: "a/sent"}, {Path: "a/.tfprov_stage", Dir: true}, {Path: "a/.tfprov_stage/x"},
		{Path: "cache", Dir: true}, {Path: "cache/x"},
		{Path: "logs", Dir: true}, {Path: "logs/deep", Dir: true}, {Path: "logs/deep/x.log"}, {Path: "logs/x"},
		{Path: "mnt", Dir: true}, {Path: "mnt/disk", Dir: true, Spared: true},
	})
	removed := func(path string, dir bool) transport.Change {
		return transport.Change{Path: path, Kind: transport.Removed, Dir: dir}
	}
	want := []transport.Change{removed("old/deep/x", false), removed("old/deep", true), removed("old-too", false), removed("old", true), removed("logs/x", false)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

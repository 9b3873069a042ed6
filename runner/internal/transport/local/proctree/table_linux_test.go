package proctree

import "testing"

func FuzzProcessName(f *testing.F) {
	f.Add("sh")
	f.Add("a) Z 1 (b\n")
	f.Fuzz(func(t *testing.T, name string) {
		got, live := parseStat(7, "7 ("+name+") S 2 3 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999 0 0\n")
		if want := (process{id: 7, parent: 2, group: 3, session: 4, started: "999"}); !live || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if _, live := parseStat(7, "7 ("+name+") Z 2 3 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999 0 0\n"); live {
			t.Error("a zombie counts as live")
		}
	})
}

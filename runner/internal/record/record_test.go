package record

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfprov/hclspec/plan"
)

func TestDecodeRefusals(t *testing.T) {
	for text, want := range map[string]string{
		``: "is damaged", `null`: "is damaged", `{"version":1}`: "is damaged", `{"version":1,"salt":"s","steps":[{"state":"x"}]}`: "is damaged",
		`{"version":2,"salt":"s","steps":[{"state":"done","login":1}]}`: "is damaged",
		`{"version":3,"steps":{"another":"shape"}}`:                     "newer tfprov",
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	seed := New(&plan.Instance{})
	seed.Put(Step{Hash: "h", State: Waiting, Boot: []string{"a", "b", "c"}, Login: seed.AddLogin(Account{}, "host")})
	f.Add(seed.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Decode(data)
		if err != nil {
			return
		}
		again, err := Decode(r.Encode())
		if err != nil || !cmp.Equal(r.Encode(), again.Encode()) {
			t.Errorf("%q does not survive being written: %v", data, err)
		}
		for _, step := range r.Steps {
			step.BootBefore()
		}
	})
}

func TestNamesAreSafeAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, in := range []plan.Instance{
		{Address: `w["a/b"]`}, {Address: `w["a.b"]`}, {Address: `w["a.b"]`, Workspace: "x"}, {Address: `w["a.b"]`, File: "x"},
		{Address: `w["a.b"]`, Project: "x"}, {Address: strings.Repeat("é../", 200)},
	} {
		name := Name(&in)
		if seen[name] || len(name) > 64 || unsafeInName.MatchString(strings.TrimSuffix(name, ".json")) {
			t.Errorf("%+v is named %q", in, name)
		}
		seen[name] = true
	}
}

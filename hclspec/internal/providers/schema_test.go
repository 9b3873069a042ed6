package providers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/funcs"
)

func evaluate(t *testing.T, src string) cty.Value {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(src), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	v, diags := expr.Value(&hcl.EvalContext{Functions: funcs.Table(funcs.Options{}), Variables: map[string]cty.Value{"unknown": cty.DynamicVal}})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return v
}

func hostSchema(t *testing.T, in installation) *Schema {
	t.Helper()
	schema, err := in.open(t).Schema(t.Context(), testSource, "box_host", false)
	if err != nil || schema == nil || schema.Version != 2 {
		t.Errorf("got %v, %v", schema, err)
	}
	return schema
}

func TestValuesTakeTheirSchema(t *testing.T) {
	schema := hostSchema(t, install(t))
	for _, c := range []struct {
		name, given, want string
		guessed           bool
		sensitive         []string
	}{
		{name: "groups", given: `["b", "a"]`, want: `toset(["a", "b"])`},
		{name: "groups", given: `[]`, want: `setsubtract(["a"], ["a"])`},
		{name: "groups", given: `["a", unknown]`, want: `toset(["a", tostring(unknown)])`},
		{name: "port", given: `null`, want: `tonumber(null)`},
		{name: "port", given: `unknown`, want: `tonumber(unknown)`},
		{name: "extra", given: `"a"`, want: `"a"`},
		{name: "extra", given: `["a"]`, want: `["a"]`, guessed: true},
		{name: "admin", given: `{user = "u", key = "k"}`, want: `{user = "u", key = "k"}`, sensitive: []string{"key"}},
		{name: "by_name", given: `{key = {user = "u", key = "k"}}`, want: `tomap({key = {user = "u", key = "k"}})`, sensitive: []string{"key.key"}},
		{name: "listed", given: `[{user = null, key = "k"}]`, want: `tolist([{user = tostring(null), key = "k"}])`, sensitive: []string{"0.key"}},
		{name: "unordered", given: `[{user = "u", key = "k"}]`, want: `toset([{user = "u", key = "k"}])`, sensitive: []string{""}},
		{name: "mixed", given: `[{any = 1, key = "k"}]`, want: `[{any = 1, key = "k"}]`, guessed: true, sensitive: []string{"0.key"}},
		// What other versions of the provider stored.
		{name: "port", given: `"22"`, want: `22`},
		{name: "port", given: `"ssh"`, want: `"ssh"`},
		{name: "groups", given: `"a"`, want: `"a"`},
		{name: "groups", given: `["a", ["b"]]`, want: `["a", ["b"]]`},
		{name: "admin", given: `{user = "u", gone = 1}`, want: `{user = "u", key = tostring(null)}`, sensitive: []string{"key"}},
		{name: "admin", given: `[{key = "k"}]`, want: `[{key = "k"}]`, sensitive: []string{"0.key"}},
		{name: "listed", given: `{key = "k"}`, want: `{key = "k"}`, sensitive: []string{"key"}},
	} {
		got, guessed := schema.Attributes[c.name].Conform(evaluate(t, c.given))
		if !got.RawEquals(evaluate(t, c.want)) || guessed != c.guessed {
			t.Errorf("%s = %s became %#v, guessed: %t", c.name, c.given, got, guessed)
		}
		var sensitive []string
		for _, path := range schema.SensitivePaths(cty.ObjectVal(map[string]cty.Value{c.name: got})) {
			sensitive = append(sensitive, pathText(path[1:]))
		}
		if !slices.Equal(sensitive, c.sensitive) {
			t.Errorf("%s = %s is sensitive at %q", c.name, c.given, sensitive)
		}
	}
	if got := schema.Attributes["listed"].Absent(); got.IsNull() || got.LengthInt() != 0 {
		t.Errorf("no blocks are %#v", got)
	}
}

func pathText(path cty.Path) string {
	var parts []string
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			parts = append(parts, step.Name)
		case cty.IndexStep:
			for text := range funcs.Leaves(step.Key) {
				parts = append(parts, text)
			}
		}
	}
	return strings.Join(parts, ".")
}

func TestSchemasArePaidForOnce(t *testing.T) {
	in := install(t)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { hostSchema(t, in) })
	}
	runs.Wait()
	files, _ := filepath.Glob(filepath.Join(in.Cache, "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %q", files)
	}

	other := install(t)
	other.Cache = in.Cache
	data, err := other.open(t).Schema(t.Context(), testSource, "box_host", true)
	if err != nil || len(data.Attributes) != 2 || other.starts() != 0 {
		t.Errorf("another folder got %v, %v after %d starts", data, err, other.starts())
	}
	if none, err := other.open(t).Schema(t.Context(), testSource, "box_other", false); none != nil || err != nil {
		t.Errorf("an unknown type gave %v, %v", none, err)
	}

	whole, err := os.ReadFile(files[0])
	must(t, err)
	for i, damaged := range []string{"", string(whole[:len(whole)/2]), strings.Replace(string(whole), "groups", "groupz", 1)} {
		must(t, os.WriteFile(files[0], []byte(damaged), 0o600))
		hostSchema(t, other)
		if hostSchema(t, other).Attributes["groups"] == nil || other.starts() != i+1 {
			t.Errorf("damage %d: %d starts", i, other.starts())
		}
	}

	other.Cache = filepath.Join(in.LockFile, "under a file")
	hostSchema(t, other)

	// Another build of the same version is not served from the cache.
	must(t, os.Remove(in.executable))
	must(t, os.WriteFile(in.executable, []byte("another"), 0o600))
	if _, err := in.open(t).Schema(t.Context(), testSource, "box_host", false); err == nil {
		t.Error("another build was not asked")
	}
}

func TestBadInstallationsAreNamed(t *testing.T) {
	program := func(text string, mode os.FileMode) func(installation) {
		return func(in installation) {
			must(t, os.Remove(in.executable))
			must(t, os.WriteFile(in.executable, []byte(text), mode))
		}
	}
	for name, c := range map[string]struct {
		spoil       func(installation)
		want        string
		unavailable bool
	}{
		"no lock file":    {func(in installation) { must(t, os.Remove(in.LockFile)) }, "no lock file here names it", true},
		"no init":         {func(in installation) { must(t, os.RemoveAll(in.Packages)) }, "box 1.0.0 is not installed", true},
		"another version": {func(in installation) { in.lock(t, `version = "2.0.0"`) }, "box 2.0.0 is not installed", true},
		"a path":          {func(in installation) { in.lock(t, `version = "../../../../providers/`+testSource+`/1.0.0"`) }, "is not installed", true},
		"a damaged lock":  {func(in installation) { in.lock(t, "<<<<<<< HEAD") }, "lock.hcl cannot be read", false},
		"another hash":    {func(in installation) { in.lock(t, "version = \"1.0.0\"\nhashes = [\"h1:AAAA\"]") }, "match no checksum", false},
		"not executable":  {program("#!/bin/sh\n", 0o600), "cannot be started", false},
		"ends at once":    {program("#!/bin/sh\nexit 1\n", 0o700), "cannot be started", false},
	} {
		in := install(t)
		c.spoil(in)
		_, schemaErr := in.open(t).Schema(t.Context(), testSource, "box_host", false)
		_, functionErr := in.open(t).Function(t.Context(), testSource, "last")
		for _, err := range []error{schemaErr, functionErr} {
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), initHint) || errors.Is(err, ErrUnavailable) != c.unavailable {
				t.Errorf("%s: %v", name, err)
			}
		}
		if in.starts() > 0 || c.unavailable && in.open(t).Initialised() {
			t.Errorf("%s: the provider was started, or counts as installed", name)
		}
	}
}

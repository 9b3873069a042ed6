package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/rogpeppe/go-internal/txtar"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
	"tfprov/hclspec/internal/tfmodule"
	"tfprov/hclspec/secret"
)

// unpack writes the files of an archive in testdata to a new folder.
func unpack(tb testing.TB, name string) string {
	tb.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	dir := tb.TempDir()
	if err := txtar.Write(archive, dir); err != nil {
		tb.Fatal(err)
	}
	return dir
}

func write(tb testing.TB, dir, name, content string) {
	tb.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
}

// open enters a folder, and returns a source that reads its state.json.
func open(tb testing.TB, dir string, environ []string, vars ...inputs.Assignment) *Stored {
	tb.Helper()
	tb.Chdir(dir)
	return serve(&inputs.Sources{Terraform: &inputs.Terraform{Program: "tofu", Environ: environ}, StatePath: "state.json"}, vars...)
}

func serve(sources *inputs.Sources, vars ...inputs.Assignment) *Stored {
	source, parser := FromState(sources), &textfile.Parser{}
	New(Options{
		Config: config.New(), Root: tfmodule.Open(sources.Terraform, parser),
		Parser: parser, Tracker: sensitive.NewTracker(&secret.Set{}), Workspace: sources.Workspace(), Vars: vars, Tally: &Tally{},
	}, source)
	return source
}

// show gives the value of an expression as JSON, or its errors.
func show(tb testing.TB, scope *Scope, src string) string {
	tb.Helper()
	expr, diags := textfile.ParseExpression(src, "test")
	if diags.HasErrors() {
		tb.Fatal(diags)
	}
	v, diags := scope.Eval(expr)
	if diags.HasErrors() {
		return describe(diags)
	}
	v, marks := v.UnmarkDeep()
	text, err := ctyjson.SimpleJSONValue{Value: v}.MarshalJSON()
	if err != nil {
		tb.Fatalf("%s: %v", src, err)
	}
	if len(marks) > 0 {
		return "sensitive " + string(text)
	}
	return string(text)
}

func describe(diags hcl.Diagnostics) string {
	var lines []string
	for _, d := range diags {
		lines = append(lines, "! "+d.Summary+": "+d.Detail)
	}
	return strings.Join(lines, "\n")
}

// check compares exactly, except that "! text" wants an error that holds the text.
func check(t *testing.T, what, got, want string) {
	t.Helper()
	if text, failure := strings.CutPrefix(want, "! "); got != want && (!failure || !strings.HasPrefix(got, "! ") || !strings.Contains(got, text)) {
		t.Errorf("%s\n got %s\nwant %s", what, got, want)
	}
}

func addresses(resources []Resource, diags hcl.Diagnostics) string {
	if diags.HasErrors() {
		return describe(diags)
	}
	var all []string
	for _, r := range resources {
		for _, instance := range r.Instances {
			all = append(all, instance.Address())
		}
	}
	return strings.Join(all, " ")
}

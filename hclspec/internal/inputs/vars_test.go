package inputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsAreReadByDeclaredType(t *testing.T) {
	a, diags := ParseVar(`a=["x=y"]`)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	text, list := cty.StringVal(`["x=y"]`), cty.TupleVal([]cty.Value{cty.StringVal("x=y")})
	for _, c := range []struct {
		ty   cty.Type
		want cty.Value
	}{{cty.NilType, text}, {cty.Number, text}, {cty.DynamicPseudoType, list}, {cty.List(cty.String), list}} {
		if v, diags := a.Value(c.ty); !v.RawEquals(c.want) {
			t.Errorf("as %#v: got %#v, %v", c.ty, v, diags)
		}
	}
	env := EnvVars([]string{"TF_VAR_=x", "OTHER=y", "TF_VAR_a=[hunter2()]"}, "TF_VAR_")
	if _, diags := env[0].Value(cty.List(cty.String)); len(env) != 1 || !strings.Contains(diags.Error(), "TF_VAR_a") || strings.Contains(diags.Error(), "hunter2") {
		t.Errorf("got %v", diags)
	}
	for _, arg := range []string{"hunter2", "a =hunter2", "=hunter2"} {
		if _, diags := ParseVar(arg); !diags.HasErrors() || strings.Contains(diags.Error(), "hunter2") {
			t.Errorf("%s: got %v", arg, diags)
		}
	}
}

func TestVarFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.tfvars": "\ufeffz = \"$${x}\"\r\na = 1", "a.tfvars.json": `{"z": "${x}", "a": 1}`, "piped": `{"z": "${x}", "a": 1}`,
	} {
		path := write(t, dir, name, content)
		got, diags := ReadVarFile(path)
		if diags.HasErrors() || len(got) != 2 {
			t.Fatalf("%s: got %v, %v", name, got, diags)
		}
		if v, _ := got[0].Value(cty.NilType); !v.RawEquals(cty.StringVal("${x}")) || got[0].Origin != path {
			t.Errorf("%s: got %#v from %s", name, v, got[0].Origin)
		}
	}
	if _, diags := ReadVarFile(write(t, dir, "b.tfvars", `variable "a" {}`)); !strings.Contains(diags.Error(), "only assigns values") {
		t.Errorf("a block gave %v", diags)
	}
}

func TestSelf(t *testing.T) {
	if _, set, err := Self([]string{"TFPROV_SELF="}); set || err != nil {
		t.Errorf("empty: %t, %v", set, err)
	}
	if v, set, err := Self([]string{`TFPROV_SELF={"ip":"a"}`}); !set || !v.RawEquals(cty.ObjectVal(values{"ip": cty.StringVal("a")})) {
		t.Errorf("got %#v, %v", v, err)
	}
	for _, text := range []string{"hunter2", "null", "[1]", "{} {}", strings.Repeat("[", 100_000)} {
		if _, _, err := Self([]string{"TFPROV_SELF=" + text}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func TestWorkingDirectory(t *testing.T) {
	tf := &Terraform{Dir: t.TempDir()}
	write(t, tf.Dir, ".#main.tf", "")
	if tf.Present() || tf.Workspace() != "default" {
		t.Errorf("an empty folder: %t, %s", tf.Present(), tf.Workspace())
	}
	write(t, tf.Dir, "main.tofu.json", "{}")
	write(t, tf.Dir, ".terraform/environment", "one")
	write(t, tf.Dir, "data/environment", "two\r\n")
	write(t, tf.Dir, "terraform.tfstate.d/two/.terraform.tfstate.lock.info", "{}")
	write(t, tf.Dir, ".terraform/terraform.tfstate", `{"backend": {"type": "local", "config": {"path": "s/my.state"}}}`)
	write(t, tf.Dir, "s/.my.state.lock.info", "{}")
	for _, c := range []struct{ setting, workspace, reason string }{
		{"A=b", "one", ""},
		{"TF_DATA_DIR=data", "two", "is locked"},
		{"TF_WORKSPACE=default", "default", ".my.state.lock.info"},
		{"TFPROV_SELF={}", "one", "TFPROV_SELF is set"},
	} {
		tf.Environ = []string{c.setting}
		reason, inside := tf.InsideApply()
		if !tf.Present() || tf.Workspace() != c.workspace || inside != (c.reason != "") || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: workspace %s, inside an apply: %q", c.setting, tf.Workspace(), reason)
		}
	}
}

func TestAncestors(t *testing.T) {
	for name, want := range map[string]bool{
		"terraform": true, "Tofu.EXE": true, "terraform-bin": true, "terraform_1.5.7": true, "terraform-ls": false, "terragrunt": false,
	} {
		loop := map[int]process{3: {"sh", 2}, 2: {name, 1}, 1: {"init", 3}}
		if got := terraformAncestor(3, func(pid int) process { return loop[pid] }); (got == name) != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if self := processTable()(os.Getpid()); self.parent != os.Getppid() || !strings.HasPrefix(filepath.Base(os.Args[0]), self.name) {
		t.Errorf("this process is %+v", self)
	}
}

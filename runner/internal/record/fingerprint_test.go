package record

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfprov/hclspec"
	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
)

// inCheckout moves to a folder with the files that the steps below name.
func inCheckout(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a": "echo a\r\n", "b": "echo b\n", "tree/x": "x", "tree/sub/y": "y"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// arguments are HCL expressions, by name.
type arguments map[string]string

func (a arguments) with(name, value string) arguments {
	changed := arguments{}
	maps.Copy(changed, a)
	changed[name] = value
	return changed
}

func fingerprintOf(t *testing.T, kind plan.Kind, given arguments) string {
	t.Helper()
	var config strings.Builder
	fmt.Fprintf(&config, "connection { host = \"h\" }\nprovisioner %q {\n", kind)
	for name, value := range given {
		fmt.Fprintf(&config, "%s = %s\n", name, value)
	}
	if err := os.WriteFile("x.prov.hcl", []byte(config.String()+"}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	p, diags := hclspec.NewLoader(hclspec.Options{}).Plan(t.Context())
	if diags.HasErrors() {
		t.Fatalf("%s%v", &config, diags.Errs())
	}
	digest, err := new(Fingerprinter).Step(t.Context(), p.Targets[0].Instances[0].Steps[0])
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%.8x", digest)
}

// TestReleasedFingerprints holds values that hosts have stored. If one of them
// changes, an upgrade provisions every fleet again.
func TestReleasedFingerprints(t *testing.T) {
	inCheckout(t)
	for i, row := range []struct {
		want  string
		kind  plan.Kind
		given arguments
	}{
		{"bfbbbb285d6ac5ea", plan.KindRemoteExec, arguments{"inline": `["a", "b"]`}},
		{"cbd118ed1b216949", plan.KindRemoteExec, arguments{
			"scripts": `["a", "b"]`, "on_failure": "continue", "capture": `"c"`, "interpreter": `["bash", "-c"]`, "valid_exit_codes": "[0, 2]",
			"reboot_exit_codes": "[35]", "environment": `{ B = "", A = "1" }`, "errexit": "true", "resumable": "true", "sudo": "true",
			"allow_missing_exit_status": "true", "expect_disconnect": "true", "reboot": `"if_required"`,
			"reboot_command": `"r"`, "test_command": `"t"`, "boot_id_command": `"b"`,
		}},
		{"478b810f16fbb359", plan.KindRemoteExec, arguments{"script": `"a"`, "reboot": "true", "errexit": "true", "sudo": "true"}},
		{"dbc9101e1054b1ef", plan.KindRemoteExec, arguments{"inline": `["a"]`, "enabled": "false", "on_failure": "continue"}},
		{"13d97c7466595586", plan.KindLocalExec, arguments{
			"command": `"cat ${abspath("a")}"`, "interpreter": `[abspath("b"), "-c"]`, "working_dir": `abspath("tree")`,
			"valid_exit_codes": "[1, 0]", "environment": `{ P = abspath("a"), E = "" }`, "capture": `"c"`,
		}},
		{"6cb00c28122ba606", plan.KindFile, arguments{"source": `"tree"`, "destination": `"/d"`, "sudo": "true", "owner": `"o"`, "group": `"g"`, "permissions": `"0640"`}},
		{"913be28203fe8ff5", plan.KindFile, arguments{"source": `"tree/"`, "destination": `"/d"`, "on_failure": "continue"}},
		{"e82f93d015bd0f55", plan.KindFile, arguments{"content": `"text"`, "destination": `"/d"`, "permissions": `"preserve"`}},
		{"ed715a06c6009d79", plan.KindFile, arguments{"content": `""`, "destination": `"/d"`, "permissions": `"0000"`}},
		{"956101a65c79d88a", plan.KindFile, arguments{"source": `"/s"`, "destination": `abspath("got")`, "direction": `"download"`, "sudo": "true", "permissions": `"0600"`}},
		{"c878094fc755bc56", plan.KindReboot, arguments{"if_required": "true", "local_command": `abspath("a")`, "test_command": `"t"`, "boot_id_command": `"b"`}},
		{"4bc5fe5725b33c61", plan.KindReboot, arguments{"reboot_command": `"r"`, "test_command": `"t"`}},
		{"441629d678d189cd", plan.KindWait, arguments{"cloud_init": "true", "command": `"c"`}},
	} {
		if got := fingerprintOf(t, row.kind, row.given); got != row.want {
			t.Errorf("row %d: got %s, want %s", i, got, row.want)
		}
	}
}

// samples are two values of each type, and exceptions those of the arguments that they do not suit.
var (
	samples = map[kinds.Type][2]string{
		kinds.Text: {`"a"`, `"b"`}, kinds.Flag: {"true", "false"}, kinds.Number: {"1", "2"}, kinds.Duration: {`"1s"`, `"2s"`},
		kinds.Texts: {`["a"]`, `["a", "b"]`}, kinds.Codes: {"[3]", "[4]"}, kinds.Mapping: {`{ A = "a" }`, `{ A = "b" }`},
		kinds.Anything: {"1", `["1"]`},
	}
	exceptions = map[string][2]string{
		"on_failure": {"fail", "continue"}, "when": {"failure", "always"}, "reboot": {"true", `"if_required"`},
		"permissions": {`"0600"`, `"preserve"`}, "direction": {`"upload"`, `"download"`},
		"on_change": {"null", "[]"}, "validate_command": {`"a %s"`, `"b %s"`},
	}
)

// leastFor returns what a step needs beside an argument.
func leastFor(kind plan.Kind, name string) arguments {
	least := arguments{}
	switch {
	case kind == plan.KindRemoteExec && !strings.HasPrefix(name, "script"):
		least["inline"] = `["x"]`
	case kind == plan.KindLocalExec:
		least["command"] = `"x"`
	case kind == plan.KindFile && name == "content":
		least["destination"] = `"x"`
	case name == "purge":
		least["source"], least["destination"] = `"tree/"`, `"x"`
	case kind == plan.KindFile:
		least["source"], least["destination"] = `"a"`, `"x"`
	}
	if strings.HasPrefix(name, "capture_") {
		least["capture"] = `"x"`
	}
	return least
}

func TestEachArgumentChangesTheFingerprintOrIsExempt(t *testing.T) {
	inCheckout(t)
	for _, kind := range kinds.All() {
		for _, argument := range kinds.Arguments(kind) {
			values, least := cmp.Or(exceptions[argument.Name], samples[argument.Type]), leastFor(kind, argument.Name)
			same := fingerprintOf(t, kind, least.with(argument.Name, values[0])) == fingerprintOf(t, kind, least.with(argument.Name, values[1]))
			if exempt := argument.Exemption != ""; same != exempt {
				t.Errorf("%s of %s: %s and %s give the same fingerprint: %t; its exemption is %q", argument.Name, kind, values[0], values[1], same, argument.Exemption)
			}
		}
	}
}

func TestUnknownKindHasNoFingerprint(t *testing.T) {
	if _, err := new(Fingerprinter).Step(t.Context(), &plan.Step{Kind: "chef"}); err == nil {
		t.Error("got no error")
	}
}

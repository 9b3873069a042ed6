package inputs

import (
	"os"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding/unicode"

	"tfprov/hclspec/internal/funcs"
)

type values = map[string]cty.Value

const outputsJSON = `{
  "big": {"sensitive": false, "type": "number", "value": 1000000000000000000000000000001},
  "key": {"sensitive": true, "type": "string", "value": "é\r\n"},
  "none": {"sensitive": false, "type": ["list", "dynamic"], "value": []},
  "version": {"sensitive": false, "type": ["object", {"n": "dynamic", "s": ["set", "string"]}], "value":
    {"n": null, "s": ["a"]}}
}
`

var wantOutputs = cty.ObjectVal(values{
	"big":     cty.MustParseNumberVal("1000000000000000000000000000001"),
	"key":     cty.StringVal("é\r\n").Mark(funcs.Sensitive),
	"none":    cty.ListValEmpty(cty.DynamicPseudoType),
	"version": cty.ObjectVal(values{"n": cty.NullVal(cty.DynamicPseudoType), "s": cty.SetVal([]cty.Value{cty.StringVal("a")})}),
})

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+prefix)
}

func TestOutputsAsPeopleSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(outputsJSON, "\n", "\r\n"))
	compact := strings.ReplaceAll(outputsJSON, "\n", "")
	for name, text := range map[string]string{
		"plain":      outputsJSON,
		"PowerShell": wide,
		"indented":   prefixed("    ", outputsJSON),
		"setup-terraform": "[command]/home/runner/terraform-bin output -json\n" + outputsJSON +
			"::debug::Terraform exited with code 0.\n::debug::stdout: " + compact + "%0A\n::debug::stderr: \n::debug::exitcode: 0\n",
		"saved log":         prefixed("2026-01-02T03:04:05.1234567Z ", "[command]terraform output -json\n"+outputsJSON),
		"terragrunt":        "\x1b[90m12:00:00.000\x1b[0m INFO   Downloading {modules}\n\x1b[0m" + outputsJSON + "\x1b[0m",
		"terragrunt prefix": prefixed("12:00:00.000 STDOUT [app] tofu: ", outputsJSON),
		"JSON logs":         `{"time":"t","level":"info","msg":"a"}` + "\n" + compact + "\n" + `{"@level":"debug"}`,
		"show":              `{"format_version":"1.0","values":{"outputs":` + outputsJSON + `,"root_module":{}}}`,
		"state":             `{"version":4,"serial":1,"outputs":` + outputsJSON + `,"resources":[]}`,
	} {
		state, err := ReadState("-", strings.NewReader(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := cty.ObjectVal(state.Outputs); !got.RawEquals(wantOutputs) || state.OutputsOnly == (name == "show" || name == "state") {
			t.Errorf("%s: got %#v, outputs only: %t", name, got, state.OutputsOnly)
		}
	}
	for _, text := range []string{"{}", `{"format_version":"1.0"}`} {
		if state, err := parseState([]byte(text), "f"); err != nil || len(state.Outputs) > 0 {
			t.Errorf("%s: got %v, %v", text, state, err)
		}
	}
}

func TestWrongDocumentsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "it is empty",
		"\ufeff \r\n":                        "it is empty",
		outputsJSON + outputsJSON:            "two JSON documents, the second at line 8",
		"{}{}":                               "two JSON documents",
		outputsJSON[:120]:                    "cut off at line 3",
		"{":                                  "cut off",
		outputsJSON[:120] + "\n::debug::x\n": "cut off, damaged or mixed with other text at line 4",
		"PK\x03\x04\x14\x00":                 "it is a plan",
		`{"format_version":"1.2","planned_values":{}}`:     "it is a plan",
		`{"format_version":"2.0"}`:                         "known form",
		`{"serial":1,"encrypted_data":"aGk="}`:             "encrypted",
		`{"version":3,"serial":1,"modules":[]}`:            "version 3",
		`{"version":3,"backend":{"type":"s3"}}`:            "backend's settings",
		"ip = \"10.0.0.1\"\nl = [\n  {},\n]\n":             "for people",
		"policy = <<EOT\n{}\nEOT\n":                        "for people",
		`"hunter2"`:                                        "without a name",
		"[command]terraform output -json a\n[\"a\"]\n":     "without a name",
		"[\n  {\n    \"a\": 1\n  },\n  {}\n]":              "without a name",
		`{"password":"hunter2"}`:                           "without a name",
		`{"a":{"b":1}}`:                                    "without a name",
		"Error: no backend":                                "no JSON document",
		`{"a":{"type":"number","value":"hunter2"}}`:        `output "a" does not fit`,
		`{"a":{"type":["object",{},["x"]],"value":{}}}`:    "does not fit",
		"{\"a\":{\"type\":\"string\",\"value\":\"\xe9\"}}": "not valid UTF-8",
		`{"a":` + strings.Repeat("[", 1_000_000):           "nested more than",
		`{"version":4,"resources":[{"module":"x"}]}`:       "not the address of a module",
	} {
		_, err := parseState([]byte(text), "saved.json")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "saved.json") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestBothFormsOfStateAgree(t *testing.T) {
	secret := func(s string) cty.Value { return cty.StringVal(s).Mark(funcs.Sensitive) }
	want := cty.ObjectVal(values{
		"size":  cty.MustParseNumberVal("9007199254740993"),
		"tags":  cty.ObjectVal(values{"type": cty.StringVal("string"), "value": secret("v")}),
		"disks": cty.TupleVal([]cty.Value{cty.StringVal("a"), cty.ObjectVal(values{"key": secret("k")})}),
	})
	for _, path := range []string{"testdata/show.json", "testdata/state.json"} {
		state, err := ReadState(path, nil)
		if err != nil {
			t.Fatal(err)
		}
		var addresses []string
		for _, r := range state.Resources {
			for _, instance := range r.Instances {
				addresses = append(addresses, r.String()+instance.Key.String())
			}
		}
		if got := strings.Join(addresses, " "); got != `data.aws_ami.base module.app["a.\"b"].aws_instance.web[2] module.app["a.\"b"].aws_instance.web[10]` {
			t.Errorf("%s holds %s", path, got)
		}
		web := state.Resource(Path{{"app", Key{Kind: EachKey, Name: `a."b`}}}, "aws_instance.web").Instances[0]
		if !web.Value().RawEquals(want) || len(web.DependsOn) != 1 {
			t.Errorf("%s: got %#v, which depends on %v", path, web.Value(), web.DependsOn)
		}
	}
}

func TestAddresses(t *testing.T) {
	for _, s := range []string{"a.b", "a.b[0]", `data.a.b["$${x}\n"]`, "module.m", `module.m["é"].module.n[1].a.b["k"]`} {
		if a, err := ParseAddress(s); err != nil || a.String() != s {
			t.Errorf("%s became %s, %v", s, a, err)
		}
	}
	if a, err := ParseAddress("module.m[eu-1].module.n[10.0.0.1].a.b[0]"); err != nil || a.String() != `module.m["eu-1"].module.n["10.0.0.1"].a.b[0]` {
		t.Errorf("keys without their quotes became %s, %v", a, err)
	}
	for _, s := range []string{"", "a", "module", "data.a", "a.b.c", "a.b[1.5]", "a.b[0][1]", "module.m[0][1]", "module.m.a"} {
		if a, err := ParseAddress(s); err == nil {
			t.Errorf("%s was read as %s", s, a)
		}
	}
}

func FuzzParseState(f *testing.F) {
	f.Add([]byte(outputsJSON))
	for _, path := range []string{"testdata/show.json", "testdata/state.json"} {
		raw, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		state, err := parseState(raw, "f")
		if err != nil {
			return
		}
		for _, r := range state.Resources {
			for _, instance := range r.Instances {
				if v := instance.Value(); !v.Type().IsObjectType() {
					t.Errorf("%s is %#v", r, v)
				}
			}
		}
	})
}

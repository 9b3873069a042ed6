package funcs

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"golang.org/x/crypto/ssh"

	"tfprov/hclspec/internal/textfile"
)

const fixtureDir = "../../../fixtures/functions"

type values = map[string]cty.Value

func evaluate(functions table, src string, vars values) (cty.Value, hcl.Diagnostics) {
	expr, diags := textfile.ParseExpression(src, "test")
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return expr.Value(&hcl.EvalContext{Functions: functions, Variables: vars})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

type recordedCase struct {
	Expr  string
	Want  json.RawMessage
	Error bool
	Only  string
}

func recordedCases(t *testing.T) []recordedCase {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join(fixtureDir, "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []recordedCase
	for line := range strings.Lines(string(raw)) {
		var c recordedCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

// We accept what either program accepts, so an "only" case that is an error
// would yield to the other program's result. None does: each is of a function
// that the other lacks (convert; base64gunzip, cidrcontains and urldecode).
func TestRecordedCases(t *testing.T) {
	functions := Table(Options{Dir: fixtureDir})
	for _, c := range recordedCases(t) {
		v, diags := evaluate(functions, "jsonencode("+c.Expr+")", nil)
		if c.Error || diags.HasErrors() {
			if c.Error != diags.HasErrors() {
				t.Errorf("%s: error expected: %t; got %#v, %v", c.Expr, c.Error, v, diags)
			}
			continue
		}
		v, _ = v.Unmark()
		got, err := stdlib.JSONDecode(v)
		want, _ := stdlib.JSONDecode(cty.StringVal(string(c.Want)))
		if err != nil || !got.RawEquals(want) {
			t.Errorf("%s = %s, want %s", c.Expr, v.AsString(), c.Want)
		}
	}
}

func TestEveryFunctionHasACaseAndIsDocumented(t *testing.T) {
	exprs := "rsadecrypt(" // it has its own test
	for _, c := range recordedCases(t) {
		exprs += " " + c.Expr
	}
	for _, c := range edgeCases(t) {
		exprs += " " + c.expr
	}
	manual, err := os.ReadFile("../../../docs/inputs.md")
	if err != nil {
		t.Fatal(err)
	}
	functions := Table(Options{})
	for name := range functions {
		if strings.HasPrefix(name, "core::") {
			continue
		}
		if _, ok := functions["core::"+name]; !ok {
			t.Errorf("there is no core::%s", name)
		}
		if !regexp.MustCompile(`\b` + name + `\(`).MatchString(exprs) {
			t.Errorf("%s has no case", name)
		}
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is not in docs/inputs.md", name)
		}
	}
}

func TestRSADecrypt(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	sealed, err := rsa.EncryptPKCS1v15(rand.Reader, &key.PublicKey, []byte("pässword")) //nolint:staticcheck // the padding under test
	if err != nil {
		t.Fatal(err)
	}
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(key)
	openSSH, _ := ssh.MarshalPrivateKey(key, "")
	functions := Table(Options{})
	for _, block := range []*pem.Block{{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}, {Type: "PRIVATE KEY", Bytes: pkcs8}, openSSH} {
		vars := values{"sealed": cty.StringVal(toBase64(sealed)), "key": cty.StringVal(string(pem.EncodeToMemory(block)))}
		if v, diags := evaluate(functions, "rsadecrypt(sealed, key)", vars); !v.RawEquals(cty.StringVal("pässword")) {
			t.Errorf("%s: got %#v, %v", block.Type, v, diags)
		}
		for _, bad := range []string{`rsadecrypt("aGk=", key)`, `rsadecrypt("?", key)`, `rsadecrypt(sealed, "no key")`} {
			if _, diags := evaluate(functions, bad, vars); !diags.HasErrors() {
				t.Errorf("%s succeeded", bad)
			}
		}
	}
}

func TestRunawaysAreRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "self"), `${templatefile("self", {})}`)
	write(t, filepath.Join(dir, "twice"), `${templatefile("twice", {})}${try(core::templatefile("twice", {}), "")}`)
	write(t, filepath.Join(dir, "wide"), `%{ if n > 0 }${templatefile("wide", { n = n - 1 })}${templatefile("wide", { n = n - 1 })}%{ endif }`)
	write(t, filepath.Join(dir, "grow"), `${templatefile("grow", { s = "${s}${s}" })}`)
	bomb := "a0: &a0 [x, x]\n"
	for c := 'a'; c < 'z'; c++ {
		bomb += strings.NewReplacer("P", string(c), "N", string(c+1)).Replace("N0: &N0 [*P0, *P0, *P0, *P0]\n")
	}
	vars := values{
		"deep": cty.StringVal(strings.Repeat("[", 1_000_000)), "dashes": cty.StringVal(strings.Repeat("- ", 1_000_000)),
		"bomb": cty.StringVal(bomb), "again": cty.StringVal("${templatestring(t, { t = t })}"),
	}
	cases := map[string]string{
		`templatefile("self", {})`:                          "includes itself",
		`templatefile("twice", {})`:                         "includes itself",
		`templatefile("wide", { n = 60 })`:                  "includes itself",
		`templatefile("grow", { s = "x" })`:                 "includes itself",
		`templatestring(again, { t = again })`:              "includes itself",
		`templatestring("$${${deep}", {})`:                  "nested",
		`range(1e12)`:                                       "1024",
		`setproduct(range(1000), range(1000), range(1000))`: "at most",
		`indent(1e12, "a\nb")`:                              "at most",
		`format("%999999999999999999999s", "a")`:            "at most",
		`formatlist("%.2000000000f", [1])`:                  "at most",
		`bcrypt("a", 31)`:                                   "at most",
		`jsondecode(deep)`:                                  "nested",
		`jsondecode("1e999999999")`:                         "exponent",
		`yamldecode(deep)`:                                  "nested",
		`yamldecode(dashes)`:                                "nested",
		`yamldecode(bomb)`:                                  "aliases",
	}
	if _, err := os.Stat("/dev/zero"); err == nil {
		for _, name := range []string{"file", "filebase64", "filesha256"} {
			cases[name+`("/dev/zero")`] = "larger than the limit"
		}
	}
	functions := Table(Options{Dir: dir})
	for src, want := range cases {
		if _, diags := evaluate(functions, src, vars); !diags.HasErrors() || !strings.Contains(diags.Error(), want) || len(diags.Error()) > 600 {
			t.Errorf("%s: got %.700q, want a short error with %q", src, diags.Error(), want)
		}
	}
}

func TestNestedTryIsEvaluatedOnce(t *testing.T) {
	src := strings.Repeat("try(", 100) + "1" + strings.Repeat(")", 100)
	if v, diags := evaluate(Table(Options{}), src, nil); !v.RawEquals(cty.NumberIntVal(1)) {
		t.Errorf("got %#v, %v", v, diags)
	}
}

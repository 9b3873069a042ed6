package inputs

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/fixtures/tier"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/providers"
)

const typedConfig = `
terraform {
  required_providers {
    random    = { source = "registry.terraform.io/hashicorp/random" }
    tls       = { source = "registry.terraform.io/hashicorp/tls" }
    local     = { source = "registry.terraform.io/hashicorp/local" }
    time      = { source = "registry.terraform.io/hashicorp/time" }
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
resource "random_password" "p" { length = 12 }
resource "random_shuffle" "s" {
  input   = ["a", "b"]
  keepers = { open = "a", closed = sensitive("hunter2") }
}
resource "tls_private_key" "k" { algorithm = "ED25519" }
resource "tls_cert_request" "r" {
  private_key_pem = tls_private_key.k.private_key_pem
  dns_names       = []
  subject { common_name = "a" }
}
data "local_sensitive_file" "f" { filename = "secret" }
resource "terraform_data" "s" {
  input            = toset(["ann", "bob"])
  triggers_replace = { m = tomap({ a = 1 }), l = tolist(["a"]), n = tostring(null) }
}
data "terraform_remote_state" "r" {
  backend = "local"
  config  = { path = "other.tfstate" }
}
output "objects" {
  sensitive = true
  value = {
    "random_password.p"             = random_password.p
    "random_shuffle.s"              = random_shuffle.s
    "tls_private_key.k"             = tls_private_key.k
    "tls_cert_request.r"            = tls_cert_request.r
    "data.local_sensitive_file.f"   = data.local_sensitive_file.f
    "terraform_data.s"              = terraform_data.s
    "data.terraform_remote_state.r" = data.terraform_remote_state.r
  }
}
`

// providerCalls go into the configuration, so that the program says what is right.
var providerCalls = []string{
	`provider::time::rfc3339_parse("2020-01-02T03:04:05Z")`,
	`provider::time::unix_timestamp_parse("86400").day`,
	`provider::terraform::encode_tfvars({ a = 1, bcd = "x\n$${y}", c = [1, { z = null }], s = toset(["b", "a"]), m = { "a b" = 1 }, n = null })`,
	`provider::terraform::encode_tfvars({ a = 1.5e30, m = tomap({ b = 1 }) })`,
	`provider::terraform::encode_tfvars({})`,
	`provider::terraform::encode_expr({ a = 1, bbb = [1, 2], c = {} })`,
	`provider::terraform::encode_expr("é\"\t%%{")`,
	`provider::terraform::decode_tfvars("a = 1 + 2\nb = [for x in [1] : x]\nc = { d = \"e\" }")`,
	`provider::terraform::decode_tfvars("a = <<E\r\nx\r\nE\r\n")`,
	`provider::terraform::decode_tfvars("")`,
	`can(provider::time::rfc3339_parse("soon"))`,
	`can(provider::terraform::encode_tfvars([1]))`,
	`can(provider::terraform::encode_tfvars({ "a b" = 1 }))`,
	`can(provider::terraform::decode_tfvars("a = var.x"))`,
	`can(provider::terraform::decode_tfvars("a = upper(\"x\")"))`,
	`can(provider::terraform::decode_tfvars("a {}"))`,
	`can(provider::terraform::encode_expr(null))`,
}

var typedSecrets = map[string][]string{
	"random_password.p":           {"bcrypt_hash", "result"},
	"random_shuffle.s":            {"keepers"},
	"tls_private_key.k":           {"private_key_openssh", "private_key_pem", "private_key_pem_pkcs8"},
	"tls_cert_request.r":          {"private_key_pem"},
	"data.local_sensitive_file.f": {"content", "content_base64"},
}

// useOwnCache returns the pattern of the files in a new cache of schemas.
func useOwnCache(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
	return filepath.Join(schemaCache(), "*")
}

// sourcesIn reads state from a file, or from the program if that is "".
func sourcesIn(t *testing.T, tf *Terraform, stateFile string) *Sources {
	s := &Sources{Terraform: &Terraform{Program: tf.Program, Dir: tf.Dir, Environ: tf.Environ, Context: t.Context()}, StatePath: stateFile}
	t.Cleanup(s.Close)
	return s
}

func readObjectOf(t *testing.T, s *Sources, address string, names ...string) cty.Value {
	t.Helper()
	state, err := s.State()
	if err != nil {
		t.Fatal(err)
	}
	object, err := state.Resource(nil, address).Instances[0].Object(names...)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func secretAttributes(object cty.Value) []string {
	attributes := object.AsValueMap()
	maps.DeleteFunc(attributes, func(_ string, v cty.Value) bool { return !funcs.IsSensitive(v) })
	return slices.Sorted(maps.Keys(attributes))
}

func wantWarnings(t *testing.T, s *Sources, want ...string) {
	t.Helper()
	var got []string
	for _, d := range s.TakeWarnings() {
		got = append(got, d.Summary)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the warnings %q, want %q", got, want)
	}
}

func applyTypedConfig(t *testing.T, name string) *Terraform {
	tf := &Terraform{Program: tier.Program(t, name, name), Dir: t.TempDir(), Environ: append(os.Environ(), "CHECKPOINT_DISABLE=1")}
	write(t, tf.Dir, "main.tf", typedConfig+"output \"calls\" {\nvalue = [\n"+strings.Join(providerCalls, ",\n")+"\n]\n}\n")
	write(t, tf.Dir, "secret", "hunter2")
	write(t, tf.Dir, "other.tfstate", `{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"a","outputs":{"s":{"value":["x"],"type":["set","string"]}}}`)
	for _, args := range [][]string{{"init", "-plugin-dir=" + tier.Providers(t)}, {"apply", "-auto-approve"}} {
		cmd := exec.CommandContext(t.Context(), tf.Program, args...)
		cmd.Dir, cmd.Env = tf.Dir, tf.Environ
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return tf
}

func TestRealProviders(t *testing.T) {
	for _, name := range []string{"terraform", "tofu"} {
		t.Run(name, func(t *testing.T) {
			tf := applyTypedConfig(t, name)
			cache := useOwnCache(t)
			stateFile, savedShow := filepath.Join(tf.Dir, "terraform.tfstate"), filepath.Join(tf.Dir, "show.json")
			shown, err := tf.Run(t.Context(), "show", "-json")
			if err != nil {
				t.Fatal(err)
			}
			write(t, tf.Dir, "show.json", string(shown))
			outputs, err := sourcesIn(t, tf, stateFile).Outputs()
			if err != nil {
				t.Fatal(err)
			}

			t.Run("a shown primitive needs no schema", func(t *testing.T) {
				s := sourcesIn(t, tf, savedShow)
				got := readObjectOf(t, s, "random_password.p", "result", "length").GetAttr("result")
				if files, _ := filepath.Glob(cache); len(files) > 0 || !got.HasMark(funcs.Sensitive) || !s.HasSchemas() {
					t.Errorf("got %#v, and the schemas %q", got, files)
				}
				readObjectOf(t, s, "random_password.p", "keepers")
				if files, _ := filepath.Glob(cache); len(files) != 1 {
					t.Errorf("one provider's schema was needed, and the cache holds %q", files)
				}
			})
			t.Run("objects are as the program sees them", func(t *testing.T) {
				objects, _ := outputs["objects"].Unmark()
				for _, path := range []string{"", stateFile, savedShow} {
					s := sourcesIn(t, tf, path)
					for address, want := range objects.AsValueMap() {
						if path == savedShow && strings.Contains(address, "terraform_") {
							continue
						}
						object := readObjectOf(t, s, address)
						if got, _ := object.UnmarkDeep(); !got.RawEquals(want) {
							t.Errorf("%s from %q:\n got %#v\nwant %#v", address, path, got, want)
						}
						if got := secretAttributes(object); !slices.Equal(got, typedSecrets[address]) {
							t.Errorf("%s from %q is sensitive in %q", address, path, got)
						}
					}
					wantWarnings(t, s)
				}
			})
			t.Run("a saved show has lost a type", func(t *testing.T) {
				s := sourcesIn(t, tf, savedShow)
				readObjectOf(t, s, "terraform_data.s", "id")
				wantWarnings(t, s)
				readObjectOf(t, s, "terraform_data.s", "output")
				readObjectOf(t, s, "terraform_data.s", "input")
				wantWarnings(t, s, "A value's type is not known")
			})
			t.Run("without init a secret is masked or warned of", func(t *testing.T) {
				s := sourcesIn(t, &Terraform{Dir: t.TempDir()}, stateFile)
				if !readObjectOf(t, s, "random_password.p", "result").GetAttr("result").HasMark(funcs.Sensitive) || s.HasSchemas() {
					t.Error("the password is not sensitive, or there are schemas")
				}
				wantWarnings(t, s)
				if readObjectOf(t, s, "data.local_sensitive_file.f", "content").GetAttr("content").HasMark(funcs.Sensitive) {
					wantWarnings(t, s)
				} else {
					wantWarnings(t, s, "Secrets may be shown")
				}
			})
			t.Run("state of Terraform 1.5 is masked", func(t *testing.T) {
				s := sourcesIn(t, tf, "testdata/terraform-1.5.7.tfstate")
				for address, name := range map[string]string{"random_password.p": "result", "data.local_sensitive_file.f": "content"} {
					if got := secretAttributes(readObjectOf(t, s, address, name)); !slices.Equal(got, typedSecrets[address]) {
						t.Errorf("%s is sensitive in %q", address, got)
					}
				}
				wantWarnings(t, s)
			})
			t.Run("state of an older provider", func(t *testing.T) { testOlderProvider(t, tf) })
			t.Run("a saved plan", func(t *testing.T) { testTypesInPlan(t, tf) })
			t.Run("functions", func(t *testing.T) { testProviderCalls(t, sourcesIn(t, tf, ""), outputs["calls"].AsValueSlice()) })
		})
	}
}

func testTypesInPlan(t *testing.T, tf *Terraform) {
	s := sourcesIn(t, tf, "")
	s.PlanPath = filepath.Join(tf.Dir, "tfplan")
	if _, err := tf.Run(t.Context(), "plan", "-out="+s.PlanPath, "-replace=random_shuffle.s", "-replace=random_password.p", "-replace=terraform_data.s"); err != nil {
		t.Fatal(err)
	}
	plan, err := s.Plan()
	if err != nil {
		t.Fatal(err)
	}
	names := cty.SetVal([]cty.Value{cty.StringVal("ann"), cty.StringVal("bob")})
	for _, c := range []struct {
		state         *State
		address, name string
		want          cty.Value
	}{
		{plan.Before, "terraform_data.s", "output", names},
		{plan.After, "terraform_data.s", "input", names},
		{plan.After, "terraform_data.s", "output", cty.DynamicVal},
		{plan.After, "random_shuffle.s", "input", cty.ListVal([]cty.Value{cty.StringVal("a"), cty.StringVal("b")})},
		{plan.After, "random_shuffle.s", "result", cty.UnknownVal(cty.List(cty.String))},
		{plan.After, "random_password.p", "result", cty.UnknownVal(cty.String).Mark(funcs.Sensitive)},
	} {
		object, err := c.state.Resource(nil, c.address).Instances[0].Object(c.name)
		if err != nil || !object.GetAttr(c.name).RawEquals(c.want) {
			t.Errorf("%s.%s: got %#v, %v", c.address, c.name, object, err)
		}
	}
	wantWarnings(t, s)
}

func testOlderProvider(t *testing.T, tf *Terraform) {
	const resource = `{"mode":"managed","type":%q,"name":%q,"provider":%q,"instances":[{"schema_version":%d,"attributes":{"length":"8","result":"hunter2","gone":"a"}}]}`
	write(t, tf.Dir, "old.tfstate", `{"version":4,"terraform_version":"0.12.31","serial":1,"resources":[`+
		fmt.Sprintf(resource, "random_password", "old", "provider.random", 0)+","+
		fmt.Sprintf(resource, "random_password", "same", `module.provider.provider["registry.opentofu.org/hashicorp/random"].b`, 3)+","+
		fmt.Sprintf(resource, "random_dropped", "a", "provider.random", 0)+`]}`)
	s := sourcesIn(t, tf, filepath.Join(tf.Dir, "old.tfstate"))
	want := cty.ObjectVal(values{"length": cty.NumberIntVal(8), "result": cty.StringVal("hunter2").Mark(funcs.Sensitive)})
	if got := readObjectOf(t, s, "random_password.old"); !got.RawEquals(want) {
		t.Errorf("got %#v", got)
	}
	if got := readObjectOf(t, s, "random_password.same", "keepers").GetAttr("keepers"); !got.RawEquals(cty.NullVal(cty.Map(cty.String))) {
		t.Errorf("an attribute that was added since is %#v", got)
	}
	wantWarnings(t, s)
	readObjectOf(t, s, "random_dropped.a", "result")
	wantWarnings(t, s, "Secrets may be shown")
}

func testProviderCalls(t *testing.T, s *Sources, want []cty.Value) {
	table := funcs.Table(funcs.Options{})
	for name, source := range map[string]string{
		"time::rfc3339_parse": "hashicorp/time", "time::unix_timestamp_parse": "registry.terraform.io/hashicorp/time",
		"terraform::encode_tfvars": providers.Builtin, "terraform::decode_tfvars": providers.Builtin, "terraform::encode_expr": providers.Builtin,
	} {
		_, short, _ := strings.Cut(name, "::")
		fn, err := s.ProviderFunction(source, short)
		if err != nil {
			t.Fatal(err)
		}
		table["provider::"+name] = fn
	}
	for i, call := range providerCalls {
		expr, _ := hclsyntax.ParseExpression([]byte(call), "", hcl.InitialPos)
		got, diags := expr.Value(&hcl.EvalContext{Functions: table})
		if diags.HasErrors() || !got.RawEquals(want[i]) {
			t.Errorf("%s:\n got %#v, %v\nwant %#v", call, got, diags, want[i])
		}
	}
	_, err := table["provider::time::rfc3339_parse"].Call([]cty.Value{cty.StringVal("soon")})
	if _, ok := errors.AsType[function.ArgError](err); !ok || !strings.Contains(err.Error(), "RFC3339") {
		t.Errorf("a bad argument gave %v", err)
	}
	for source, want := range map[string]string{"hashicorp/time": `Did you mean "rfc3339_parse"?`, "hashicorp/random": "It has none", "hashicorp/aws": "init"} {
		_, err := s.ProviderFunction(source, "rfc3339_pars")
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrProviderUnavailable) != (want == "init") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestOldStateWarnsWhenAnObjectIsRead(t *testing.T) {
	s := sourcesIn(t, &Terraform{Dir: t.TempDir()}, "testdata/terraform-1.5.7.tfstate")
	got := readObjectOf(t, s, "terraform_data.s", "output").GetAttr("output")
	if !got.RawEquals(cty.SetVal([]cty.Value{cty.StringVal("ann"), cty.StringVal("bob")})) {
		t.Errorf("got %#v", got)
	}
	wantWarnings(t, s)
	readObjectOf(t, s, "random_password.p", "result")
	readObjectOf(t, s, "data.local_sensitive_file.f")
	wantWarnings(t, s, "Secrets may be shown")
}

// shownData holds terraform_data.a, as "show -json" gives it, with the means to get its state file.
func shownData(t *testing.T, input cty.Value, stateFile func() (*State, error)) (*Sources, *Instance) {
	instance := newInstance(resourceKind{providers.Builtin, "managed", "terraform_data"}, Key{}, func() (cty.Value, *mask) {
		return cty.ObjectVal(values{"id": cty.DynamicVal, "input": input}), nil
	})
	state := &State{byAddress: map[string]*Resource{}}
	state.add(nil, "managed", "terraform_data", "a", instance)
	state.takeTypesFrom(stateFile)
	s := sourcesIn(t, &Terraform{Dir: t.TempDir()}, "")
	s.useSchemas(state)
	return s, instance
}

func TestOpenTypesComeOnlyFromTheSameValue(t *testing.T) {
	stateFile := func() (*State, error) {
		return parseState([]byte(`{"version":4,"resources":[{"mode":"managed","type":"terraform_data","name":"a","instances":[`+
			`{"attributes":{"input":{"value":["a"],"type":["set","string"]}}}]}]}`), "f")
	}
	for _, element := range []cty.Value{cty.StringVal("a"), cty.StringVal("b"), cty.DynamicVal} {
		want, warnings := cty.TupleVal([]cty.Value{element}), []string{"A value's type is not known"}
		s, instance := shownData(t, want, stateFile)
		if element.RawEquals(cty.StringVal("a")) {
			want, warnings = cty.SetVal([]cty.Value{element}), nil
		}
		got, err := instance.Object()
		if err != nil || !got.GetAttr("input").RawEquals(want) || !got.GetAttr("id").RawEquals(cty.UnknownVal(cty.String)) {
			t.Errorf("got %#v, %v", got, err)
		}
		wantWarnings(t, s, warnings...)
	}
}

func TestOnlyWhatIsReadCanFail(t *testing.T) {
	s, instance := shownData(t, cty.EmptyTupleVal, func() (*State, error) { return nil, errors.New("no backend") })
	if _, err := instance.Object("id", "output"); err != nil || !s.HasSchemas() {
		t.Errorf("got %v, and schemas: %t", err, s.HasSchemas())
	}
	if _, err := instance.Object("input"); err == nil || !strings.Contains(err.Error(), "terraform_data.a are not known, because no backend") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkObject reads a set from each of 10,000 objects, as every reference to them does.
func BenchmarkObject(b *testing.B) {
	instances := make([]string, 10_000)
	for i := range instances {
		instances[i] = fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"a","input":{"value":["a"],"type":["set","string"]}}}`, i)
	}
	text := `{"version":4,"resources":[{"mode":"managed","type":"terraform_data","name":"a","instances":[` + strings.Join(instances, ",") + `]}]}`
	state, err := (&Sources{Terraform: &Terraform{}, StatePath: "-", Stdin: strings.NewReader(text)}).State()
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for _, instance := range state.Resources[0].Instances {
			if _, err := instance.Object("input"); err != nil {
				b.Fatal(err)
			}
		}
	}
}

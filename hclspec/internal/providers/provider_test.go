package providers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"tfprov/fixtures/tier"
)

const (
	testSource = "example.com/acme/box"
	// The test's binary is the provider if this names a file, to which it adds a byte at each start.
	startsVariable = "TFPROV_TEST_PROVIDER_STARTS"
)

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(startsVariable) != "":
		serve()
	case os.Getenv(hostVariable) != "":
		host()
	default:
		os.Exit(m.Run())
	}
}

func serve() {
	starts, err := os.OpenFile(os.Getenv(startsVariable), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = starts.WriteString(".")
	}
	if err == nil {
		err = tf6server.Serve(testSource, func() tfprotov6.ProviderServer { return box{} })
	}
	if err != nil {
		panic(err)
	}
}

// box is a provider of protocol 6 on HashiCorp's library, with what the small real ones lack.
type box struct{ tfprotov6.ProviderServer }

// asked is set once box has given its schemas. As it does not call that optional, it answers nothing before.
var asked atomic.Bool

func (box) GetProviderSchema(context.Context, *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	asked.Store(true)
	login := []*tfprotov6.SchemaAttribute{{Name: "user", Type: tftypes.String}, {Name: "key", Type: tftypes.String, Sensitive: true}}
	nested := func(name string, nesting tfprotov6.SchemaObjectNestingMode) *tfprotov6.SchemaAttribute {
		return &tfprotov6.SchemaAttribute{Name: name, NestedType: &tfprotov6.SchemaObject{Nesting: nesting, Attributes: login}}
	}
	block := func(name string, nesting tfprotov6.SchemaNestedBlockNestingMode, attributes ...*tfprotov6.SchemaAttribute) *tfprotov6.SchemaNestedBlock {
		return &tfprotov6.SchemaNestedBlock{TypeName: name, Nesting: nesting, Block: &tfprotov6.SchemaBlock{Attributes: attributes}}
	}
	return &tfprotov6.GetProviderSchemaResponse{
		ResourceSchemas: map[string]*tfprotov6.Schema{"box_host": {Version: 2, Block: &tfprotov6.SchemaBlock{
			Attributes: []*tfprotov6.SchemaAttribute{
				{Name: "groups", Type: tftypes.Set{ElementType: tftypes.String}, Description: "Not kept."},
				{Name: "port", Type: tftypes.Number, WriteOnly: true},
				{Name: "extra", Type: tftypes.DynamicPseudoType},
				nested("admin", tfprotov6.SchemaObjectNestingModeSingle),
				nested("by_name", tfprotov6.SchemaObjectNestingModeMap),
			},
			BlockTypes: []*tfprotov6.SchemaNestedBlock{
				block("listed", tfprotov6.SchemaNestedBlockNestingModeList, login...),
				block("unordered", tfprotov6.SchemaNestedBlockNestingModeSet, login...),
				block("mixed", tfprotov6.SchemaNestedBlockNestingModeList, login[1], &tfprotov6.SchemaAttribute{Name: "any", Type: tftypes.DynamicPseudoType}),
			},
		}}},
		DataSourceSchemas: map[string]*tfprotov6.Schema{"box_host": {Block: &tfprotov6.SchemaBlock{Attributes: login}}},
		Functions:         boxFunctions(),
	}, nil
}

func boxFunctions() map[string]*tfprotov6.Function {
	text := []*tfprotov6.FunctionParameter{{Name: "text", Type: tftypes.String}}
	open := &tfprotov6.FunctionReturn{Type: tftypes.DynamicPseudoType}
	return map[string]*tfprotov6.Function{
		"last":   {Parameters: text, VariadicParameter: &tfprotov6.FunctionParameter{Type: tftypes.DynamicPseudoType, AllowNullValue: true}, Return: open},
		"refuse": {Parameters: text, Return: open},
		"crash":  {Parameters: text, Return: open},
		"hold":   {Parameters: text, Return: &tfprotov6.FunctionReturn{Type: tftypes.String}},
	}
}

// held is a connection that closes when the provider ends.
var held net.Conn

func (box) CallFunction(_ context.Context, call *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	if !asked.Load() {
		return nil, errors.New("not yet asked for schemas")
	}
	switch call.Name {
	case "refuse":
		return &tfprotov6.CallFunctionResponse{Error: &tfprotov6.FunctionError{Text: "not that one", FunctionArgument: new(int64(0))}}, nil
	case "crash":
		os.Exit(3)
	case "hold":
		var address string
		v, err := call.Arguments[0].Unmarshal(tftypes.String)
		if err == nil {
			err = v.As(&address)
		}
		if err == nil {
			held, err = net.Dial("tcp", address)
		}
		if err != nil {
			return nil, err
		}
		_, _ = held.Write([]byte("."))
	}
	return &tfprotov6.CallFunctionResponse{Result: call.Arguments[len(call.Arguments)-1]}, nil
}

// An installation is a folder in which "init" has installed box.
type installation struct {
	Options
	dir, executable string
}

func installationIn(dir string) installation {
	packages := filepath.Join(dir, "providers")
	return installation{
		Options: Options{
			LockFile: filepath.Join(dir, "lock.hcl"), Packages: packages, Cache: filepath.Join(dir, "cache"),
			Environ: []string{startsVariable + "=" + filepath.Join(dir, "starts"), "GORACE=atexit_sleep_ms=0"},
		},
		dir:        dir,
		executable: filepath.Join(packages, testSource, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-box_v1.0.0.exe"),
	}
}

func install(t *testing.T) installation {
	t.Helper()
	tier.SkipIfShort(t, "a provider")
	in := installationIn(t.TempDir())
	self, err := os.Executable()
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(in.executable), 0o700))
	if err := os.Symlink(self, in.executable); err != nil {
		t.Skipf("cannot link to the provider: %v", err)
	}
	in.lock(t, `version = "1.0.0"`)
	return in
}

func (in installation) lock(t *testing.T, body string) {
	t.Helper()
	must(t, os.WriteFile(in.LockFile, fmt.Appendf(nil, "provider %q {\n%s\n}\n", testSource, body), 0o600))
}

func (in installation) open(t *testing.T) *Folder {
	f := Open(in.Options)
	t.Cleanup(f.Close)
	return f
}

func (in installation) starts() int {
	dots, _ := os.ReadFile(filepath.Join(in.dir, "starts"))
	return len(dots)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

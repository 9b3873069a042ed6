package providers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/providers/wire"
)

// functions are those of one running provider.
type functions struct {
	provider *provider
	process  *process
	declared map[string]*wire.Function

	mu sync.Mutex
	// results are by the hash of the call: the protocol requires functions to be pure.
	results map[[sha256.Size]byte]cty.Value
}

// Function returns a function of a provider, which it starts and leaves running
// until [Folder.Close]. The result of a call takes the marks of its arguments.
func (f *Folder) Function(ctx context.Context, source, name string) (function.Function, error) {
	p, err := f.find(source)
	if err != nil {
		return function.Function{}, err
	}
	all, err := p.functions.get(func() (*functions, error) { return p.startFunctions(ctx) })
	if err != nil {
		return function.Function{}, err
	}
	if all.declared[name] == nil {
		return function.Function{}, noSuchFunction(p.String(), name, slices.Sorted(maps.Keys(all.declared)))
	}
	fn, err := all.define(ctx, name)
	if err != nil {
		return function.Function{}, fmt.Errorf("%s declares %s in a way that is not valid: %w", p, name, err)
	}
	return fn, nil
}

func noSuchFunction(provider, name string, known []string) error {
	hint := diag.Suggest(name, known)
	if hint == "" {
		hint = " It has " + diag.FirstFew(known)
	}
	return fmt.Errorf("%s has no function %q.%s", provider, name, hint)
}

func (p *provider) startFunctions(ctx context.Context) (*functions, error) {
	process, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	answer := &wire.Functions{}
	err = process.call(ctx, "GetFunctions", &wire.Empty{}, answer)
	// A provider from before there were functions lacks the method.
	if err == nil || status.Code(err) == codes.Unimplemented {
		err = firstError(answer.GetDiagnostics())
	}
	if err != nil {
		process.stop()
		return nil, fmt.Errorf("%s did not list its functions: %w", p, err)
	}
	return &functions{provider: p, process: process, declared: answer.GetFunctions(), results: map[[sha256.Size]byte]cty.Value{}}, nil
}

func (f *functions) define(ctx context.Context, name string) (function.Function, error) {
	declared := f.declared[name]
	result, err := decodeType(declared.GetResult().GetType())
	if err != nil {
		return function.Function{}, err
	}
	spec := &function.Spec{Type: function.StaticReturnType(result)}
	for _, p := range declared.GetParameters() {
		param, err := decodeParameter(p)
		if err != nil {
			return function.Function{}, err
		}
		spec.Params = append(spec.Params, param)
	}
	if declared.GetVariadic() != nil {
		param, err := decodeParameter(declared.GetVariadic())
		if err != nil {
			return function.Function{}, err
		}
		spec.VarParam = &param
	}
	spec.Impl = whenKnown(func(args []cty.Value, result cty.Type) (cty.Value, error) {
		call, err := encodeCall(name, spec, args)
		if err != nil {
			return cty.NilVal, err
		}
		return f.call(ctx, call, result)
	})
	return function.New(spec), nil
}

func decodeParameter(p *wire.Parameter) (function.Parameter, error) {
	ty, err := decodeType(p.GetType())
	return function.Parameter{Name: p.GetName(), Type: ty, AllowNull: p.GetAllowNull(), AllowDynamicType: true}, err
}

// whenKnown makes the result unknown if any part of an argument is.
func whenKnown(impl function.ImplFunc) function.ImplFunc {
	return func(args []cty.Value, result cty.Type) (cty.Value, error) {
		if !cty.TupleVal(args).IsWhollyKnown() {
			return cty.UnknownVal(result), nil
		}
		return impl(args, result)
	}
}

func encodeCall(name string, spec *function.Spec, args []cty.Value) (*wire.Call, error) {
	call := &wire.Call{Name: name}
	for i, arg := range args {
		param := spec.VarParam
		if i < len(spec.Params) {
			param = &spec.Params[i]
		}
		encoded, err := msgpack.Marshal(arg, param.Type)
		if err != nil {
			return nil, function.NewArgError(i, err)
		}
		call.Arguments = append(call.Arguments, &wire.Value{Msgpack: encoded})
	}
	return call, nil
}

func (f *functions) call(ctx context.Context, call *wire.Call, result cty.Type) (cty.Value, error) {
	encoded, err := proto.Marshal(call)
	if err != nil {
		return cty.NilVal, err
	}
	key := sha256.Sum256(encoded)
	f.mu.Lock()
	defer f.mu.Unlock()
	if v, ok := f.results[key]; ok {
		return v, nil
	}
	// A step that waits for a captured value is evaluated after planning, and its context, have ended.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	answer := &wire.Answer{}
	if err := f.process.call(ctx, "CallFunction", call, answer); err != nil {
		return cty.NilVal, fmt.Errorf("%s gave no answer: %s", f.provider, status.Convert(err).Message())
	}
	v, err := decodeAnswer(answer, result, len(call.GetArguments()))
	if err == nil {
		f.results[key] = v
	}
	return v, err
}

func decodeAnswer(answer *wire.Answer, result cty.Type, arguments int) (cty.Value, error) {
	failure := answer.GetFailure()
	switch blamed := int(failure.GetArgument()); {
	case failure == nil && len(answer.GetResult().GetJson()) > 0:
		return ctyjson.Unmarshal(answer.GetResult().GetJson(), result)
	case failure == nil:
		return msgpack.Unmarshal(answer.GetResult().GetMsgpack(), result)
	case failure.Argument != nil && blamed >= 0 && blamed < arguments:
		return cty.NilVal, function.NewArgError(blamed, errors.New(failure.GetText()))
	}
	return cty.NilVal, errors.New(failure.GetText())
}

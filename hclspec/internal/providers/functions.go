package providers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/providers/wire"
)

// Function returns a function of a provider, whose result takes the marks of its
// arguments. The provider runs until [Folder.Close]. It starts here and not in
// a call, where "try" would hide a failure.
func (f *Folder) Function(ctx context.Context, source, name string) (function.Function, error) {
	p, err := f.find(source)
	if err != nil {
		return function.Function{}, err
	}
	// The protocol's GetFunctions would be quicker, but Terraform never calls it,
	// and after it the aws provider refuses every call.
	schemas, err := p.allSchemas(outlast(ctx))
	if err != nil {
		return function.Function{}, err
	}
	declared := schemas.GetFunctions()
	if declared[name] == nil {
		return function.Function{}, noSuchFunction(p.String(), name, slices.Sorted(maps.Keys(declared)))
	}
	process, err := p.serving.get(func() (*process, error) { return p.startServing(outlast(ctx), schemas) })
	if err != nil {
		return function.Function{}, err
	}
	fn, err := define(name, declared[name], func(call *wire.Call, result cty.Type) (cty.Value, error) {
		return p.call(outlast(ctx), process, call, result)
	})
	if err != nil {
		return function.Function{}, fmt.Errorf("%s declares %s in a way that is not valid: %w", p, name, err)
	}
	return fn, nil
}

// outlast lets ctx stop only the work that began before its end. A step that
// waits for a captured value is evaluated after planning, and its context, have ended.
func outlast(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

func noSuchFunction(provider, name string, known []string) error {
	hint := diag.Suggest(name, known)
	if hint == "" {
		hint = " It has " + diag.FirstFew(known)
	}
	return fmt.Errorf("%s has no function %q.%s", provider, name, hint)
}

func (p *provider) startServing(ctx context.Context, schemas *wire.Schemas) (*process, error) {
	process, err := p.start(ctx)
	if err != nil || schemas.GetCapabilities().GetSchemasOptional() {
		return process, err
	}
	if _, err := process.schemas(ctx); err != nil {
		process.stop()
		return nil, fmt.Errorf("%s did not give its schemas: %w", p, err)
	}
	return process, nil
}

func define(name string, declared *wire.Function, send func(call *wire.Call, result cty.Type) (cty.Value, error)) (function.Function, error) {
	result, err := decodeType(declared.GetResult().GetType())
	if err != nil {
		return function.Function{}, err
	}
	spec := &function.Spec{Type: function.StaticReturnType(result)}
	for _, encoded := range declared.GetParameters() {
		param, err := decodeParameter(encoded)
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
		return send(call, result)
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

func (p *provider) call(ctx context.Context, process *process, call *wire.Call, result cty.Type) (cty.Value, error) {
	encoded, err := proto.Marshal(call)
	if err != nil {
		return cty.NilVal, err
	}
	key := sha256.Sum256(encoded)
	if v, ok := p.results.Load(key); ok {
		return v.(cty.Value), nil
	}
	answer := &wire.Answer{}
	if err := process.call(ctx, "CallFunction", call, answer); err != nil {
		return cty.NilVal, fmt.Errorf("%s gave no answer: %s", p, status.Convert(err).Message())
	}
	v, err := decodeAnswer(answer, result, len(call.GetArguments()))
	if err == nil {
		p.results.Store(key, v)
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

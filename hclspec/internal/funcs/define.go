package funcs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/exprs"
)

type implementation func(args []cty.Value) (cty.Value, error)

func define(result cty.Type, impl implementation, params ...function.Parameter) function.Function {
	return variadic(result, impl, nil, params...)
}

func variadic(result cty.Type, impl implementation, rest *function.Parameter, params ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params:   params,
		VarParam: rest,
		Type:     function.StaticReturnType(result),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return impl(args) },
	})
}

func param(name string, ty cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: ty}
}

func text(name string) function.Parameter { return param(name, cty.String) }

func dynamic(name string) function.Parameter { return param(name, cty.DynamicPseudoType) }

// raw makes a parameter pass null, unknown and marked arguments as they are.
func raw(p function.Parameter) function.Parameter {
	p.AllowNull, p.AllowUnknown, p.AllowDynamicType, p.AllowMarked = true, true, true, true
	return p
}

// marked makes a parameter pass marked arguments as they are.
func marked(p function.Parameter) function.Parameter {
	p.AllowMarked = true
	return p
}

// unmarked makes the whole result take the marks of an argument's parts.
func unmarked(p function.Parameter) function.Parameter {
	p.AllowMarked = false
	return p
}

// mapText defines a function from one string to another.
func mapText(name string, f func(string) (string, error)) function.Function {
	return define(cty.String, func(args []cty.Value) (cty.Value, error) {
		s, err := f(args[0].AsString())
		return cty.StringVal(s), err
	}, text(name))
}

func infallible(f func(string) string) func(string) (string, error) {
	return func(s string) (string, error) { return f(s), nil }
}

// Around returns a function with the parameters of fn that leaves all to impl.
func Around(fn function.Function, impl func(args []cty.Value) (cty.Value, error)) function.Function {
	params, rest := fn.Params(), fn.VarParam()
	for i := range params {
		params[i] = raw(params[i])
	}
	if rest != nil {
		rest = new(raw(*rest))
	}
	return variadic(cty.DynamicPseudoType, impl, rest, params...)
}

// watch reports the sensitive results of fn, and keeps secrets out of its errors.
func (o Options) watch(name string, fn function.Function) function.Function {
	return Around(fn, func(args []cty.Value) (cty.Value, error) {
		if o.OnImpure != nil && exprs.IsImpure(name) {
			o.OnImpure()
		}
		result, err := fn.Call(args)
		if err != nil {
			return cty.NilVal, presentable(err, args)
		}
		if strings.HasPrefix(name, "file") {
			o.read(result)
		}
		if o.OnSensitive != nil && (IsSensitive(result) || name == "nonsensitive" && IsSensitive(args[0])) {
			// Unevaluated arguments are no values: a type, or the choices of try.
			values := slices.DeleteFunc(slices.Clone(args), func(v cty.Value) bool { return v.Type().IsCapsuleType() })
			if len(values) == 0 {
				values = []cty.Value{result}
			}
			o.OnSensitive(Call{Name: name, Args: values, Result: result})
		}
		return result, nil
	})
}

// A safeError is a fault in an argument, in words that quote no sensitive value.
type safeError struct {
	arg     int
	message string
}

func (e safeError) Error() string { return e.message }

// safef makes a [safeError]; what it formats must not come from a sensitive argument.
func safef(arg int, format string, a ...any) error {
	return safeError{arg, fmt.Sprintf(format, a...)}
}

// presentable withholds any message that might quote a sensitive argument.
func presentable(err error, args []cty.Value) error {
	if safe, ok := errors.AsType[safeError](err); ok {
		if safe.arg >= len(args) {
			return err
		}
		return function.NewArgError(safe.arg, err)
	}
	if p, ok := errors.AsType[function.PanicError](err); ok {
		err = fmt.Errorf("the result is not defined for these arguments (%v)", p.Value)
	}
	if !slices.ContainsFunc(args, IsSensitive) {
		return err
	}
	const withheld = "the reason is not shown because it could reveal a sensitive value"
	if arg, ok := errors.AsType[function.ArgError](err); ok && arg.Index < len(args) {
		if args[arg.Index].IsNull() {
			return function.NewArgErrorf(arg.Index, "argument must not be null")
		}
		return function.NewArgErrorf(arg.Index, withheld)
	}
	return errors.New(withheld)
}

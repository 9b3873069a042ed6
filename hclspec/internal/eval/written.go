package eval

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// fileFunctions take the path of a file or folder first.
var fileFunctions = []string{
	"file", "filebase64", "fileexists", "fileset", "templatefile",
	"filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "filebase64sha512",
}

// hideWrittenFiles makes unknown what functions read from the files that the apply writes.
func (s *Stored) hideWrittenFiles(functions map[string]function.Function) {
	if s.view != After {
		return
	}
	for _, name := range fileFunctions {
		functions[name] = unknownFor(s.plan.Writes, functions[name])
		functions["core::"+name] = functions[name]
	}
}

func unknownFor(isWritten func(path string) bool, fn function.Function) function.Function {
	params := fn.Params()
	for i := range params {
		params[i].AllowMarked, params[i].AllowUnknown, params[i].AllowDynamicType = true, true, true
	}
	return function.New(&function.Spec{
		Params: params,
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			path, _ := args[0].Unmark()
			if path.IsKnown() && !path.IsNull() && path.Type() == cty.String && isWritten(path.AsString()) {
				return cty.DynamicVal, nil
			}
			return fn.Call(args)
		},
	})
}

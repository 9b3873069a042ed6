package funcs

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/exprs"
)

// Watch makes a provider's function behave as those of the [Table] do. It is
// given no marks, its result is sensitive if any part of an argument is, and its
// errors quote no secret. name is the whole provider::NAME::FUNCTION.
func (o Options) Watch(name string, fn function.Function) function.Function {
	return o.watch(name, Around(fn, func(args []cty.Value) (cty.Value, error) {
		bare := make([]cty.Value, len(args))
		marks := make([]cty.ValueMarks, len(args))
		for i, arg := range args {
			bare[i], marks[i] = arg.UnmarkDeep()
		}
		result, err := fn.Call(bare)
		if err != nil {
			return cty.NilVal, err
		}
		return result.WithMarks(marks...), nil
	}))
}

// providedFor returns the providers' functions that a template names.
func (o Options) providedFor(template hcl.Expression) table {
	if o.Provided == nil {
		return nil
	}
	found := table{}
	for _, name := range exprs.ProviderCalls(template) {
		if fn, ok := o.Provided(name); ok {
			found[name] = o.Watch(name, fn)
		}
	}
	return found
}

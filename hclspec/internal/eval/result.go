package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/refs"
)

// A result is a value, which is unknown after an error.
type result struct {
	value cty.Value
	diags hcl.Diagnostics
	// withheld are the errors for which parts of the value are unknown. They count
	// only if such a part reaches a step, and no try can catch them.
	withheld hcl.Diagnostics
}

// maxWithheld bounds the errors that a fleet's instances each add to one value.
const maxWithheld = 10

var unknown = result{value: cty.DynamicVal}

func failed(diags hcl.Diagnostics) result { return result{value: cty.DynamicVal, diags: diags} }

func (r result) failed() bool { return r.diags.HasErrors() }

// with returns r with the problems of a result that it was made from.
func (r result) with(other result) result {
	r.diags = diag.Merge(slices.Clip(r.diags), other.diags)
	if len(r.withheld) < maxWithheld {
		r.withheld = diag.Merge(slices.Clip(r.withheld), other.withheld)
	}
	if r.failed() {
		r.value = cty.DynamicVal
	}
	return r
}

// withholding returns r with its errors withheld.
func (r result) withholding() result {
	if !r.failed() {
		return r
	}
	return result{value: cty.DynamicVal, withheld: slices.Concat(r.diags, r.withheld)}
}

// reaching drops what is withheld if the paths into the value meet nothing unknown.
func (r result) reaching(key func(hcl.Expression) cty.Value, paths ...refs.Path) result {
	meetsUnknown := func(path refs.Path) bool { return !follow(r.value, path, key).IsWhollyKnown() }
	if len(r.withheld) > 0 && !slices.ContainsFunc(paths, meetsUnknown) {
		r.withheld = nil
	}
	return r
}

// follow goes into a value as far as a path's keys can be evaluated.
func follow(value cty.Value, path refs.Path, key func(hcl.Expression) cty.Value) cty.Value {
	for _, step := range path {
		if step.Key == nil {
			break
		}
		index := key(step.Key)
		part, absent := hcl.Index(value, index, nil)
		if !index.IsKnown() || absent.HasErrors() {
			break
		}
		value = part
	}
	return value
}

// final returns the result for a step, which needs all of it.
func (r result) final() (cty.Value, hcl.Diagnostics) {
	r = result{value: r.value, diags: r.diags}.with(result{diags: r.withheld})
	return r.value, r.diags
}

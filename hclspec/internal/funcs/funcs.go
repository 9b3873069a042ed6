// Package funcs provides the functions of Terraform and OpenTofu.
package funcs

import (
	"maps"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-cty-funcs/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Call is a function call whose result is sensitive in whole or in part, or a
// call of nonsensitive on such a value.
type Call struct {
	Name   string // without "core::"
	Args   []cty.Value
	Result cty.Value
}

// Options configures [Table].
type Options struct {
	// Dir is where relative paths start; empty means the working directory.
	Dir string
	// OnSensitive, if set, sees every call with a sensitive result, those in
	// templates included, on the goroutine that evaluates it.
	OnSensitive func(Call)
	// OnRead, if set, sees what each function has learnt from a file or folder.
	OnRead func(cty.Value)
	// OnImpure, if set, is told of every call that may answer differently the next
	// time, those in templates included.
	OnImpure func()
	// Provided, if set, is asked for each provider::NAME::FUNCTION that a template
	// names, by that whole name. The template calls it through [Options.Watch].
	Provided func(name string) (function.Function, bool)
}

func (o Options) read(v cty.Value) {
	if o.OnRead != nil {
		o.OnRead(v)
	}
}

type table = map[string]function.Function

// Table returns every function by name, and again under "core::". Build it
// once: it is safe for concurrent use.
func Table(opts Options) map[string]function.Function {
	all, dir := table{}, folder(opts.Dir)
	templates := &templates{opts: opts, all: all}
	for _, group := range []table{
		library(), collections(), texts(), encodings(), digests(dir), networks(),
		times(), conversions(), dir.functions(), templates.functions(nil),
	} {
		maps.Copy(all, opts.publish(group))
	}
	return all
}

// publish watches each function of a group, and gives it both of its names.
func (o Options) publish(group table) table {
	out := make(table, 2*len(group))
	for name, fn := range group {
		out[name] = o.watch(name, fn)
		out["core::"+name] = out[name]
	}
	return out
}

// library holds the functions that others implement.
func library() table {
	return table{
		"abs":             stdlib.AbsoluteFunc,
		"can":             tryfunc.CanFunc,
		"ceil":            stdlib.CeilFunc,
		"chomp":           stdlib.ChompFunc,
		"chunklist":       stdlib.ChunklistFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        guarded(stdlib.ContainsFunc, checkSought),
		"csvdecode":       stdlib.CSVDecodeFunc,
		"distinct":        Around(stdlib.DistinctFunc, distinct),
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"floor":           stdlib.FloorFunc,
		"format":          guarded(stdlib.FormatFunc, checkFormat),
		"formatdate":      stdlib.FormatDateFunc,
		"formatlist":      guarded(stdlib.FormatListFunc, checkFormat),
		"indent":          guarded(stdlib.IndentFunc, checkIndent),
		"join":            guarded(stdlib.JoinFunc, checkJoin),
		"jsondecode":      guarded(stdlib.JSONDecodeFunc, checkJSON),
		"jsonencode":      stdlib.JSONEncodeFunc,
		"keys":            stdlib.KeysFunc,
		"log":             stdlib.LogFunc,
		"lower":           stdlib.LowerFunc,
		"max":             stdlib.MaxFunc,
		"merge":           stdlib.MergeFunc,
		"min":             stdlib.MinFunc,
		"parseint":        stdlib.ParseIntFunc,
		"pow":             stdlib.PowFunc,
		"range":           stdlib.RangeFunc,
		"regex":           stdlib.RegexFunc,
		"regexall":        stdlib.RegexAllFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      guarded(stdlib.SetProductFunc, checkProduct),
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"signum":          stdlib.SignumFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"split":           stdlib.SplitFunc,
		"strrev":          stdlib.ReverseFunc,
		"substr":          stdlib.SubstrFunc,
		"timeadd":         stdlib.TimeAddFunc,
		"title":           stdlib.TitleFunc,
		"trim":            stdlib.TrimFunc,
		"trimprefix":      stdlib.TrimPrefixFunc,
		"trimspace":       stdlib.TrimSpaceFunc,
		"trimsuffix":      stdlib.TrimSuffixFunc,
		"upper":           stdlib.UpperFunc,
		"uuid":            uuid.V4Func,
		"uuidv5":          uuid.V5Func,
		"values":          stdlib.ValuesFunc,
		"yamldecode":      guarded(yaml.YAMLDecodeFunc, checkYAML),
		"yamlencode":      yaml.YAMLEncodeFunc,
		"zipmap":          stdlib.ZipmapFunc,
	}
}

func texts() table {
	test := func(f func(string, string) bool, second string) function.Function {
		return define(cty.Bool, func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
		}, text("str"), text(second))
	}
	return table{
		"basename":    mapText("path", infallible(filepath.Base)),
		"dirname":     mapText("path", infallible(filepath.Dir)),
		"endswith":    test(strings.HasSuffix, "suffix"),
		"startswith":  test(strings.HasPrefix, "prefix"),
		"strcontains": test(strings.Contains, "substr"),
		"replace":     guarded(define(cty.String, replace, text("str"), text("substr"), text("replace")), checkReplace),
	}
}

func replace(args []cty.Value) (cty.Value, error) {
	if pattern, ok := regexIn(args[1].AsString()); ok {
		return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
	}
	return stdlib.Replace(args[0], args[1], args[2])
}

// regexIn takes a search string between slashes as a regular expression.
func regexIn(s string) (pattern string, ok bool) {
	if len(s) > 1 && s[0] == '/' && s[len(s)-1] == '/' {
		return s[1 : len(s)-1], true
	}
	return "", false
}

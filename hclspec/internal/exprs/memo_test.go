package exprs_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tfprov/hclspec/internal/exprs"
	"tfprov/hclspec/internal/funcs"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/secret"
)

type values = map[string]cty.Value

func parse(tb testing.TB, source string) hcl.Expression {
	tb.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(source), "test", hcl.InitialPos)
	if diags.HasErrors() {
		tb.Fatalf("%s: %v", source, diags)
	}
	return expr
}

// A planner evaluates as the real one does, with a tracker of its own.
type planner struct {
	setting   exprs.Setting
	tracker   *sensitive.Tracker
	functions map[string]function.Function
	impure    int
}

// newPlanner takes the names under each as varying. memo may be nil.
func newPlanner(memo *exprs.Memo) *planner {
	p := &planner{tracker: sensitive.NewTracker(&secret.Set{})}
	p.functions = funcs.Table(funcs.Options{OnSensitive: p.tracker.Call, OnImpure: func() { p.impure++ }})
	p.setting = exprs.Setting{
		Memo:       memo,
		Varies:     func(ref hcl.Traversal) bool { return ref.RootName() == "each" },
		Untyped:    func(ref hcl.Traversal) bool { return ref.RootName() == "web" || ref.RootName() == "nothing" },
		Effects:    func() int { return p.impure + p.tracker.Effects() },
		ShareFiles: true,
	}
	return p
}

func (p *planner) context(fixed values, i int) *hcl.EvalContext {
	ctx := (&hcl.EvalContext{Functions: p.functions, Variables: fixed}).NewChild()
	ctx.Variables = values{"each": cty.ObjectVal(values{
		"index": cty.NumberIntVal(int64(i)),
		"key":   cty.StringVal(fmt.Sprint("h", i)),
		"zone":  cty.StringVal(fmt.Sprint("z", i%2)),
		"first": cty.BoolVal(i == 0),
		"pw":    cty.StringVal(fmt.Sprint("password-", i)).Mark(funcs.Sensitive),
		"list":  cty.TupleVal([]cty.Value{cty.StringVal(fmt.Sprint("h", i))}),
	})}
	return ctx
}

// outcome words all that a plan would take from an evaluation.
func (p *planner) outcome(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, string) {
	value, diags := p.setting.Evaluate(expr, ctx)
	suppress := p.tracker.Settle(value, expr, ctx)
	lines := []string{fmt.Sprint(suppress), p.tracker.Show(value, suppress)}
	for _, d := range diags {
		lines = append(lines, fmt.Sprint(d.Subject, d.Context, d.Summary, d.Detail))
	}
	return value, strings.Join(lines, "\n")
}

func fleet(tb testing.TB, size int) values {
	tb.Helper()
	p := newPlanner(nil)
	hosts := make([]cty.Value, size)
	for i := range hosts {
		hosts[i] = cty.ObjectVal(values{
			"name": cty.StringVal(fmt.Sprint("h", i)),
			"zone": cty.StringVal(fmt.Sprint("z", i%2)),
			"pw":   cty.StringVal(fmt.Sprint("password-", i)).Mark(funcs.Sensitive),
		})
	}
	all := values{"web": cty.TupleVal(hosts), "later": cty.UnknownVal(cty.String), "anything": cty.DynamicVal}
	for name, source := range map[string]string{
		"byname":  `{ for w in web : w.name => w }`,
		"zones":   `tomap({ for w in web : w.name => w.zone })`,
		"names":   `tolist(web[*].name)`,
		"set":     `toset(web[*].name)`,
		"mixed":   `["h1", 1, null, "1", 0, "h1", ["h0"], 2.5, true]`,
		"partial": `["h0", later, "h2"]`,
		"hidden":  `sensitive(["h0", "password-1", "ab"])`,
		"vault":   `sensitive({ h0 = "password-0", h1 = "none", z0 = "ab" })`,
		"pin":     `sensitive("ab")`,
		"nothing": `null`,
	} {
		value, diags := exprs.Evaluate(parse(tb, source), p.context(all, 0))
		if diags.HasErrors() {
			tb.Fatal(diags)
		}
		all[name] = value
	}
	return all
}

// grammar gives the forms of a Text, Number, Bool, List, Map and Anything. The
// first four of each hold no other, and v is a loop's variable, if there is a loop.
var grammar = map[string][]string{
	"T": {
		`each.key`, `each.zone`, `"h1"`, `"none"`, `each.pw`, `pin`, `later`, `try(v.name, v, "h0")`, `"${<T>}-${<N>}"`, `upper(<T>)`,
		`join(",", <L>)`, `element(<L>, <N>)`, `core::element(<L>, <A>)`, `lookup(<M>, <T>)`, `lookup(<M>, <T>, <T>)`, `(<L>)[<N>]`,
		`(<M>)[<T>]`, `(<B> ? <T> : <T>)`, `try(<T>, <T>)`, `nonsensitive(<T>)`, `sensitive(<T>)`, `web[<N>].pw`, `jsonencode(<A>)`,
		`templatestring("$${upper(x)}", { x = <T> })`, `"%{for v in <L>}${<T>}%{endfor}"`, `lookup(<M>, <A>, <A>)`,
	},
	"N": {
		`each.index`, `1`, `-1`, `7`, `0.5`, `-0`, `"1"`, `length(<L>)`, `length(<M>)`, `index(<L>, <T>)`, `index(<L>, <A>)`,
		`(<N> + <N>)`, `try(index(<L>, <T>), -1)`, `sensitive(<N>)`,
	},
	"B": {
		`each.first`, `true`, `(each.index > 1)`, `false`, `contains(<L>, <T>)`, `contains(<L>, <A>)`, `contains(<A>, <N>)`,
		`(<A> == <A>)`, `can(<A>)`, `(<B> && <B>)`, `!<B>`,
	},
	"L": {
		`names`, `web[*].name`, `web[*].pw`, `hidden`, `web`, `set`, `mixed`, `partial`, `each.list`, `[]`, `keys(<M>)`, `values(<M>)`,
		`[<T>, <T>]`, `concat(<L>, <L>)`, `[for v in <L> : <T>]`, `[for v in web : v.name if v.zone == <T>]`, `[for each in <L> : <T>]`,
		`[for names, v in <M> : [names, <A>] if <B>]`, `(<B> ? <L> : <L>)`, `(<L>)[*].name`, `[<M>, <M>][*][<T>]`, `nonsensitive(<L>)`,
		`convert(<L>, list(string))`, `split("-", <T>)`, `(<A> ? <L> : [])`, `(<B> ? [] : <L>)`,
	},
	"M": {
		`zones`, `byname`, `vault`, `{}`, `{ each = <T>, (<T>) = <A> }`, `merge(<M>, <M>)`, `{ for v in <L> : v => <T> }`,
		`(<B> ? <M> : <M>)`, `element(web, <N>)`, `sensitive(<M>)`, `convert(<M>, object({ h0 = optional(string, "x") }))`,
	},
	"A": {`nothing`, `anything`, `each.key`, `each.index`, `<T>`, `<N>`, `<B>`, `<L>`, `<M>`, `(<A> ? <A> : <A>)`, `index(<A>, <A>)`, `element(<L>...)`},
}

var hole = regexp.MustCompile(`<[A-Z]>`)

func generate(random *rand.Rand, kind string, depth int) string {
	forms := grammar[kind]
	if depth == 0 {
		forms = forms[:4]
	}
	return hole.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(hole string) string {
		return generate(random, hole[1:2], depth-1)
	})
}

func TestAMemoChangesNoOutcome(t *testing.T) {
	fixed := fleet(t, 3)
	succeeded := 0
	const seeds = 500
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		plain, sharing := newPlanner(nil), newPlanner(&exprs.Memo{})
		for _, value := range fixed {
			plain.tracker.Add(value)
			sharing.tracker.Add(value)
		}
		var sources []string
		var steps []hcl.Expression
		for _, kind := range []string{"T", "N", "B", "L", "M"} {
			sources = append(sources, generate(random, kind, 1+random.IntN(4)))
			steps = append(steps, parse(t, sources[len(sources)-1]))
		}
		for _, i := range []int{0, 1, 2, 3, 0, 2} {
			for n, expr := range steps {
				want, wantText := plain.outcome(expr, plain.context(fixed, i))
				got, gotText := sharing.outcome(expr, sharing.context(fixed, i))
				if !got.RawEquals(want) || gotText != wantText {
					t.Fatalf("seed %d, instance %d: %s\ngot  %#v\n%s\nwant %#v\n%s\namong %s", seed, i, sources[n], got, gotText, want, wantText, strings.Join(sources, "\n"))
				}
				if want.IsWhollyKnown() {
					succeeded++
				}
			}
		}
	}
	if succeeded < seeds*15 {
		t.Errorf("only %d evaluations gave a value", succeeded)
	}
}

// Allocations stand for work here, since they do not depend on the machine.
func TestAnInstanceCostsTheSameInAnyFleet(t *testing.T) {
	small, large := fleet(t, 10), fleet(t, 300)
	cost := func(expr hcl.Expression, fixed values) float64 {
		p, i := newPlanner(&exprs.Memo{}), 0
		p.tracker.Add(fixed["web"])
		next := func() {
			ctx := p.context(fixed, i)
			value, diags := p.setting.Evaluate(expr, ctx)
			if diags.HasErrors() {
				t.Fatal(diags)
			}
			p.tracker.Settle(value, expr, ctx)
			i++
		}
		next()
		next()
		return testing.AllocsPerRun(5, next)
	}
	json, _ := hcljson.ParseExpression([]byte(`["${length(web)} ${each.key}"]`), "test")
	all := map[string]hcl.Expression{"JSON": json}
	for _, source := range []string{
		`"${each.key} of ${length(web)}"`,
		`element(web[*].name, each.index + 1)`,
		`element(values(byname)[*].pw, each.index)`,
		`element(web, each.index).name`,
		`web[each.index].pw`,
		`web.*.name[each.index]`,
		`lookup(byname, each.key).name`,
		`lookup(zones, "no-${each.key}", "none")`,
		`try(lookup(zones, "no-${each.key}"), "none")`,
		`contains(set, each.key)`,
		`contains(web[*].pw, each.key)`,
		`index(sort(keys(byname)), each.key)`,
		`try(index(names, "no-${each.key}"), -1)`,
		`index(partial, "${later}${each.key}") + index(names, "${later}${each.key}")`,
		`try(byname[each.key].name, byname["no-${each.key}"])`,
		`(each.index < 0 ? ["a"] : web[*].name)[each.index]`,
		`each.index == 0 ? "" : md5(join(",", names))`,
		`length([for w in web : w if w.zone == each.zone])`,
		`index([for w in web : w.name if w.zone == each.zone], each.key)`,
		`[for n in each.list : index(names, n) + length(web)]`,
		`"${uuid()} ${md5(templatestring("$${length(all)}", { all = names }))}"`,
	} {
		all[source] = parse(t, source)
	}
	for name, expr := range all {
		if few, many := cost(expr, small), cost(expr, large); many > few+50 {
			t.Errorf("%s allocates %v times among 10, and %v times among 300", name, few, many)
		}
	}
}

func TestImpureCallsAreMadeEachTime(t *testing.T) {
	fixed := fleet(t, 2)
	for _, source := range []string{
		`upper(uuid())`, `[for n in names : core::uuid()]`, `bcrypt(names[0], 4)`, `templatestring("$${uuid()}", {})`,
		`each.index < 0 ? names[0] : templatestring("$${uuid()}", {})`,
	} {
		p, expr := newPlanner(&exprs.Memo{}), parse(t, source)
		var seen []string
		for i := range 4 {
			value, diags := p.setting.Evaluate(expr, p.context(fixed, i))
			if diags.HasErrors() || slices.Contains(seen, value.GoString()) {
				t.Errorf("%s gave %#v, %v after %s", source, value, diags, seen)
			}
			seen = append(seen, value.GoString())
		}
	}
}

func TestFilesAreReadAgainUnlessShared(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	p, expr := newPlanner(&exprs.Memo{}), parse(t, `upper("${file(path)}${templatefile(path, {})}")`)
	for _, c := range []struct {
		text   string
		shared bool
		want   string
	}{{"a", true, "AA"}, {"b", true, "AA"}, {"c", false, "CC"}, {"d", false, "DD"}} {
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		p.setting.ShareFiles = c.shared
		if got, diags := p.setting.Evaluate(expr, p.context(values{"path": cty.StringVal(path)}, 0)); !got.RawEquals(cty.StringVal(c.want)) {
			t.Errorf("with %+v, got %#v, %v", c, got, diags)
		}
	}
}

func TestARememberedLoopCountsTowardsTheLimit(t *testing.T) {
	p := newPlanner(&exprs.Memo{})
	expr := parse(t, `[for a in range(1000) : [for b in range(each.index) : length([for c in range(1000) : c])]]`)
	for i, refused := range []bool{false, false, true} {
		_, diags := p.setting.Evaluate(expr, p.context(nil, i))
		if got := diags.HasErrors() && diags[0].Summary == "Too many iterations"; got != refused {
			t.Errorf("with %d million turns: %v", i, diags)
		}
	}
}

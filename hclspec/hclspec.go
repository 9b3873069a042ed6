// Package hclspec turns .prov.hcl files, and the values that they use, into a
// [plan.Plan].
//
// Make a [Loader] with [NewLoader] and call [Loader.Plan]. Problems come back
// as diagnostics, all at once; a result is usable only if none is an error.
package hclspec

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/planner"
	"tfprov/hclspec/internal/schema"
	"tfprov/hclspec/internal/sensitive"
	"tfprov/hclspec/internal/textfile"
	"tfprov/hclspec/internal/tfmodule"
	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
)

// Loader reads one configuration. It is not safe for concurrent use.
type Loader struct {
	opts    Options
	secrets *secret.Set
	tracker *sensitive.Tracker
	parser  *textfile.Parser
	sources *inputs.Sources
	console *console

	rootVariables []VariableSource
}

// NewLoader returns a loader that has read nothing yet.
func NewLoader(opts Options) *Loader {
	secrets := &secret.Set{}
	return &Loader{
		opts:    opts,
		secrets: secrets,
		tracker: sensitive.NewTracker(secrets),
		parser:  &textfile.Parser{},
		sources: opts.sources(),
	}
}

// Files returns the files read so far, by the names that diagnostics use.
// Their text may hold secrets, so mask what is quoted from it.
func (l *Loader) Files() map[string]*hcl.File {
	files := map[string]*hcl.File{}
	maps.Copy(files, l.parser.Files())
	if l.console != nil {
		files[consoleFile] = &hcl.File{Bytes: []byte(l.console.input)}
	}
	return files
}

// Secrets returns the sensitive values met so far. It is the same set from
// [NewLoader] on, and the one in every plan.
func (l *Loader) Secrets() *secret.Set { return l.secrets }

// RootVariables says where each variable of the Terraform root module that the
// last plan used came from, sorted by name. The apply may have had other values.
func (l *Loader) RootVariables() []VariableSource { return l.rootVariables }

// InsideApply reports whether this process seems to have been started by an apply.
func (l *Loader) InsideApply() bool {
	_, inside := l.sources.InsideApply()
	return inside
}

// Plan evaluates the selected instances.
func (l *Loader) Plan(ctx context.Context) (*plan.Plan, hcl.Diagnostics) {
	l.sources.Context = ctx
	cfg, diags := l.readConfig(true)
	if cfg == nil {
		return nil, l.present(diags)
	}
	source := eval.FromState(l.sources)
	e, more := l.evaluator(eval.Options{Config: cfg, Source: source})
	if diags = append(diags, more...); more.HasErrors() {
		return nil, l.present(diags)
	}
	targets, more := l.planner(e).Plan()
	return l.finish(e, source, targets, warnIfIdle(cfg, slices.Concat(diags, more)))
}

// Validate checks the files without Terraform, values or hosts.
func (l *Loader) Validate() hcl.Diagnostics {
	cfg, diags := l.readConfig(true)
	if cfg == nil {
		return l.present(diags)
	}
	e, more := l.evaluator(eval.Options{Config: cfg, Source: &eval.Unknowns{}})
	return l.present(warnIfIdle(cfg, slices.Concat(diags, more, l.planner(e).Validate())))
}

// evaluator completes opts with what the loader holds.
func (l *Loader) evaluator(opts eval.Options) (*eval.Evaluator, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	for _, v := range l.opts.Vars {
		if v.File {
			assignments, more := inputs.ReadVarFile(v.Text)
			opts.Vars, diags = append(opts.Vars, assignments...), append(diags, more...)
		} else if a, more := inputs.ParseVar(v.Text); more.HasErrors() {
			diags = append(diags, more...)
		} else {
			opts.Vars = append(opts.Vars, a)
		}
	}
	l.sources.Vars = opts.Vars
	if opts.Config == nil {
		opts.Config = config.New()
	}
	opts.Root, opts.Workspace = tfmodule.Open(l.sources.Terraform, l.parser), l.sources.Workspace()
	opts.Parser, opts.Tracker, opts.Cwd = l.parser, l.tracker, l.opts.Cwd
	return eval.New(opts), slices.Concat(diags, l.opts.check())
}

func (l *Loader) planner(e *eval.Evaluator) *planner.Planner {
	return planner.New(e, planner.Options{
		Destroy:       l.opts.Destroy,
		HostKeyPolicy: l.opts.HostKeyPolicy,
		Project:       cmp.Or(l.sources.Getenv("TFPROV_PROJECT"), e.Config.Project),
		Targets:       l.opts.Targets,
		Shard:         l.opts.Shard.Index,
		Shards:        l.opts.Shard.Count,
	})
}

func (l *Loader) finish(e *eval.Evaluator, source *eval.Stored, targets []*plan.Target, diags hcl.Diagnostics) (*plan.Plan, hcl.Diagnostics) {
	diags = append(diags, source.CheckVariables()...)
	l.rootVariables = nil
	for _, name := range slices.Sorted(maps.Keys(source.Origins())) {
		l.rootVariables = append(l.rootVariables, VariableSource{name, source.Origins()[name]})
	}
	if diags = l.present(append(diags, e.UnusedFlags()...)); diags.HasErrors() {
		return nil, diags
	}
	return &plan.Plan{Targets: targets, Destroy: l.opts.Destroy, Secrets: l.secrets}, diags
}

// present returns each problem once, in the order of the files, and free of secrets.
func (l *Loader) present(diags hcl.Diagnostics) hcl.Diagnostics {
	var once diag.Collector
	once.Add("", slices.Concat(diags, l.sources.TakeWarnings()))
	return l.tracker.Scrub(diag.FirstLacks(diag.Sorted(once.All())))
}

// BlockArguments returns the names of the arguments of every block, sorted, by
// the block's header, such as `connection` or `provisioner "file"`.
func BlockArguments() map[string][]string { return schema.ByBlock() }

// Suggest returns the hint that diagnostics give for a misspelt name: a sentence
// with a space in front, or nothing if no candidate is near.
func Suggest(given string, candidates []string) string { return diag.Suggest(given, candidates) }

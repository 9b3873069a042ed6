package hclspec

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/planner"
	"tfprov/hclspec/plan"
)

// Hosts returns the own hosts of the selected instances, and evaluates none of their
// steps. [Options.Targets] and [Options.Excludes] may also name Terraform resources
// that have a connection, for which it calls [Loader.EnterDownloadFolder].
func (l *Loader) Hosts(ctx context.Context) ([]*plan.Host, hcl.Diagnostics) {
	l.sources.Context = ctx
	needsFiles := len(l.opts.Targets) == 0 || slices.ContainsFunc(l.opts.Targets, lacksType)
	cfg, diags := l.readConfig(needsFiles)
	if diags.HasErrors() {
		return nil, l.present(diags)
	}
	wanted, excluded := sortAddresses(cfg, l.opts.Targets), sortAddresses(cfg, l.opts.Excludes)
	// An exclusion that no selection can meet must be reported, by whichever side is asked.
	switch {
	case len(wanted.resources) == 0:
		excluded = addresses{targets: l.opts.Excludes}
	case len(wanted.targets) == 0:
		excluded = addresses{resources: l.opts.Excludes}
	}
	var hosts []*plan.Host
	if len(wanted.targets) > 0 || len(wanted.resources) == 0 {
		found, more := l.targetHosts(cfg, wanted.targets, excluded.targets)
		hosts, diags = found, append(diags, more...)
	}
	if len(wanted.resources) > 0 {
		found, more := l.resourceHosts(ctx, wanted.resources, excluded.resources)
		hosts, diags = append(hosts, found...), append(diags, more...)
	}
	if diags.HasErrors() {
		return nil, l.present(diags)
	}
	return hosts, l.present(diags)
}

// addresses are sorted by who declares what they name: the files, or Terraform.
type addresses struct{ targets, resources []string }

func sortAddresses(cfg *config.Config, all []string) (sorted addresses) {
	for _, address := range all {
		block, _, _ := cfg.Locate(address)
		if block != nil || lacksType(address) {
			sorted.targets = append(sorted.targets, address)
		} else {
			sorted.resources = append(sorted.resources, address)
		}
	}
	return sorted
}

// lacksType reports whether an address cannot be that of a resource or a module.
func lacksType(address string) bool {
	name, _, _ := strings.Cut(address, "[")
	return !strings.Contains(name, ".") || strings.HasPrefix(name, "target.")
}

func (l *Loader) targetHosts(cfg *config.Config, wanted, excluded []string) ([]*plan.Host, hcl.Diagnostics) {
	opts, diags := l.options(cfg)
	if diags.HasErrors() {
		return nil, diags
	}
	selection := l.plannerOptions(cfg, false)
	selection.Targets, selection.Excludes = wanted, excluded
	source := eval.FromState(l.sources)
	hosts, diags := planner.New(eval.New(opts, source), selection).Hosts()
	return hosts, append(diags, l.review(source)...)
}

func (l *Loader) resourceHosts(ctx context.Context, wanted, excluded []string) ([]*plan.Host, hcl.Diagnostics) {
	_, diags := l.EnterDownloadFolder(ctx)
	opts, more := l.options(nil)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, diags
	}
	source := eval.FromState(l.sources)
	p := l.planner(opts, source, false)
	resources, unresolved := source.ResolveConnected(wanted, excluded)
	hosts, more := p.ResourceHosts(resources)
	return hosts, slices.Concat(diags, unresolved, more, l.review(source))
}

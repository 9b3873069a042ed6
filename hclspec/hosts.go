package hclspec

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/planner"
	"tfprov/hclspec/plan"
)

// Hosts returns the own hosts of the selected instances, less those of the excluded ones.
// No mistake in a step fails it. [Options.Targets] and [Options.Excludes] may also name
// Terraform resources that have a connection, for which it calls [Loader.EnterDownloadFolder].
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
	var all selection
	if len(wanted.targets) > 0 || len(wanted.resources) == 0 {
		diags = append(diags, l.addTargetHosts(&all, cfg, wanted.targets, excluded.targets)...)
	}
	if len(wanted.resources) > 0 {
		diags = append(diags, l.addResourceHosts(ctx, &all, wanted.resources, excluded.resources)...)
	}
	if diags.HasErrors() {
		return nil, l.present(diags)
	}
	hosts, warnings := all.spare()
	return hosts, l.present(append(diags, warnings...))
}

// selection holds the hosts of the selected instances, and those of the excluded ones as far as they are known.
type selection struct{ wanted, excluded []*plan.Host }

// spare returns the wanted hosts that are not excluded through another instance.
func (s selection) spare() (hosts []*plan.Host, warnings hcl.Diagnostics) {
	isExcluded := map[plan.Connection]bool{}
	for _, host := range s.excluded {
		isExcluded[host.Connections[0].Route()] = true
	}
	var spared []string
	for _, host := range s.wanted {
		if isExcluded[host.Connections[0].Route()] {
			spared = append(spared, host.Address)
		} else {
			hosts = append(hosts, host)
		}
	}
	if spared == nil {
		return hosts, nil
	}
	return hosts, diag.Warning(hcl.Range{}, "More instances are left out",
		"These have the same host as an instance that -exclude names: %s. To reach it all the same, use -target alone.", diag.FirstFew(spared))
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

func (l *Loader) addTargetHosts(all *selection, cfg *config.Config, wanted, excluded []string) hcl.Diagnostics {
	opts, diags := l.options(cfg)
	if diags.HasErrors() {
		return diags
	}
	selecting := func(source eval.Source, targets, excludes []string) *planner.Planner {
		chosen := l.plannerOptions(cfg, false)
		chosen.Targets, chosen.Excludes = targets, excludes
		return planner.New(eval.New(opts, source), chosen)
	}
	source := eval.FromState(l.sources)
	p := selecting(source, wanted, excluded)
	hosts, diags := p.Hosts()
	diags = append(diags, l.review(source)...)
	l.add(all, p, hosts)
	if len(excluded) > 0 {
		// An instance may be excluded just because it cannot be evaluated.
		hosts, _ = selecting(eval.FromState(l.sources), excluded, nil).Hosts()
		all.excluded = append(all.excluded, hosts...)
	}
	return diags
}

func (l *Loader) addResourceHosts(ctx context.Context, all *selection, wanted, excluded []string) hcl.Diagnostics {
	_, diags := l.EnterDownloadFolder(ctx)
	opts, more := l.options(nil)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return diags
	}
	source := eval.FromState(l.sources)
	p := l.planner(opts, source, false)
	resources, unresolved := source.ResolveConnected(wanted, excluded)
	hosts, more := p.ResourceHosts(resources)
	diags = slices.Concat(diags, unresolved, more, l.review(source))
	l.add(all, p, hosts)
	for _, address := range excluded {
		resources, _ = source.ResolveConnected([]string{address}, nil)
		hosts, _ = p.ResourceHosts(resources)
		all.excluded = append(all.excluded, hosts...)
	}
	return diags
}

func (l *Loader) add(all *selection, p *planner.Planner, hosts []*plan.Host) {
	all.wanted = append(all.wanted, hosts...)
	if l.opts.MaskSteps {
		p.NoteSecrets(hosts)
	}
}

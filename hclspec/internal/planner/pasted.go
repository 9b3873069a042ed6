package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/tfmodule"
)

// OrderPasted makes resource blocks depend on each other as the .tf files say that
// they do, through what has stayed there. It warns if the files no longer tell.
func OrderPasted(cfg *config.Config, root *tfmodule.Module) hcl.Diagnostics {
	pasted := slices.DeleteFunc(slices.Clone(cfg.Targets), func(t *config.Target) bool { return t.Root == "target" })
	if len(pasted) < 2 {
		return nil
	}
	upstream := map[*config.Target][]string{}
	for _, t := range pasted {
		upstream[t] = root.BlocksBehind(cfg.TerraformReferences(t))
	}
	for _, t := range pasted {
		for _, other := range pasted {
			if other != t && slices.Contains(upstream[t], other.Address()) && !cfg.Follows(other)[t] {
				t.AddDependency(other)
			}
		}
	}
	order, _ := cfg.Order(false)
	order = slices.DeleteFunc(order, func(t *config.Target) bool { return t.Root == "target" })
	for i, later := range order {
		if diags := warnOfLostOrder(cfg, root, order[:i], later, upstream); diags != nil {
			return diags
		}
	}
	return nil
}

// warnOfLostOrder looks for an earlier block that needs a resource which may have depended on a later one.
func warnOfLostOrder(cfg *config.Config, root *tfmodule.Module, earlier []*config.Target, later *config.Target, upstream map[*config.Target][]string) hcl.Diagnostics {
	// What the later block needs cannot have depended on it.
	follows, needs := cfg.Follows(later), slices.Clone(upstream[later])
	for t := range follows {
		needs = append(needs, upstream[t]...)
	}
	for _, t := range earlier {
		i := slices.IndexFunc(upstream[t], func(address string) bool { return !slices.Contains(needs, address) })
		// A block that the .tf files still have is among their dependencies.
		if i < 0 || follows[t] || root.Declared(tfmodule.Resource, later.Address()) != nil {
			continue
		}
		return diag.Warning(t.DeclRange, "Terraform's order is not known",
			"%s runs before %s only because it is written first. It needs %s, and tfprov cannot know whether that depended on %[2]s "+
				"before the block was moved here. Give the one that must run second a depends_on that names the other.", t.Address(), later.Address(), upstream[t][i])
	}
	return nil
}

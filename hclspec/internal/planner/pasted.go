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
func OrderPasted(cfg *config.Config, root *tfmodule.Module, concurrent bool) hcl.Diagnostics {
	pasted := slices.DeleteFunc(slices.Clone(cfg.Targets), func(t *config.Target) bool { return t.Root == "target" })
	if len(pasted) < 2 {
		return nil
	}
	upstream := map[*config.Target][]string{}
	for _, t := range pasted {
		upstream[t] = root.BlocksBehind(cfg.TerraformReferences(t))
	}
	waits := cfg.Waits(false)
	for _, t := range pasted {
		for _, other := range pasted {
			if other != t && slices.Contains(upstream[t], other.Address()) && !slices.Contains(waits.Reach(other, nil), t) {
				t.AddDependency(other)
				waits.Add(t, other, t.DeclRange)
			}
		}
	}
	order, _ := cfg.Order(false)
	order = slices.DeleteFunc(order, func(t *config.Target) bool { return t.Root == "target" })
	dependents := waits.Reversed(cfg.Targets)
	for i, block := range order {
		// These may start before the block has ended.
		rivals := order[:i]
		if concurrent {
			rivals = slices.DeleteFunc(slices.Clone(order), isIn(append(dependents.Reach(block, nil), block)))
		}
		if diags := warnOfLostOrder(waits, root, rivals, block, upstream, concurrent); diags != nil {
			return diags
		}
	}
	return nil
}

func isIn(blocks []*config.Target) func(*config.Target) bool {
	return func(t *config.Target) bool { return slices.Contains(blocks, t) }
}

// warnOfLostOrder looks for a rival that needs a resource which may have depended on a block.
func warnOfLostOrder(waits config.Links, root *tfmodule.Module, rivals []*config.Target, block *config.Target, upstream map[*config.Target][]string, concurrent bool) hcl.Diagnostics {
	// What the block needs cannot have depended on it.
	follows, needs := waits.Reach(block, nil), slices.Clone(upstream[block])
	for _, t := range follows {
		needs = append(needs, upstream[t]...)
	}
	order := "%s runs before %s only because it is written first."
	if concurrent {
		order = "%s may run beside %s, since targets are concurrent."
	}
	for _, t := range rivals {
		i := slices.IndexFunc(upstream[t], func(address string) bool { return !slices.Contains(needs, address) })
		// A block that the .tf files still have is among their dependencies.
		if i < 0 || slices.Contains(follows, t) || root.Declared(tfmodule.Resource, block.Address()) != nil {
			continue
		}
		return diag.Warning(t.DeclRange, "Terraform's order is not known", order+" It needs %s, and tfprov cannot know whether that depended on %[2]s "+
			"before the block was moved here. Give the one that must run second a depends_on that names the other.", t.Address(), block.Address(), upstream[t][i])
	}
	return nil
}

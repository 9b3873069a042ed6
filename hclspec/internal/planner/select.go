package planner

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/config"
	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/eval"
	"tfprov/hclspec/internal/textfile"
	"tfprov/hclspec/plan"
)

// choice is a target and those of its instances that are selected.
type choice struct {
	target    *target
	instances []*instance
}

// match is what an address names.
type match struct {
	block *config.Target
	keyed bool
	// instance is nil if the address has no key, or if the target's keys are unknown.
	instance *instance
}

func (p *Planner) selectTargets(order []*config.Target) (chosen []choice) {
	takesAll := len(p.opts.Targets) == 0
	whole, some, single := map[*config.Target]bool{}, map[*config.Target]bool{}, map[*instance]bool{}
	for _, address := range p.opts.Targets {
		found, diags := p.find(address)
		p.diags.Add("", diags)
		some[found.block], single[found.instance] = true, true
		if found.instance == nil {
			whole[found.block] = true
		}
	}
	excludedBlocks, excluded := p.excluded()
	for _, block := range order {
		if !takesAll && !some[block] || excludedBlocks[block] {
			continue
		}
		t := p.expand(block)
		isLeftOut := func(in *instance) bool { return !takesAll && !whole[block] && !single[in] || excluded[in] }
		chosen = append(chosen, choice{t, slices.DeleteFunc(slices.Clone(t.instances), isLeftOut)})
	}
	return chosen
}

// excluded refuses an address that matches nothing, since a slip in it would run what was to be spared.
func (p *Planner) excluded() (blocks map[*config.Target]bool, instances map[*instance]bool) {
	blocks, instances = map[*config.Target]bool{}, map[*instance]bool{}
	for _, address := range p.opts.Excludes {
		found, diags := p.find(address)
		if diags.HasErrors() && p.otherSide != nil {
			_, diags = p.otherSide.find(address)
		}
		p.diags.Add("", diags)
		instances[found.instance] = true
		if !found.keyed {
			blocks[found.block] = true
		}
	}
	return blocks, instances
}

func (p *Planner) find(address string) (match, hcl.Diagnostics) {
	block, key, keyed := p.eval.Config.Locate(address)
	if block == nil {
		var names []string
		for _, block := range p.eval.Config.Targets {
			names = append(names, block.Address())
		}
		name, _, _ := strings.Cut(address, "[")
		return match{}, diag.Error(hcl.Range{}, "Unknown target", "%s matches nothing.%s The targets are: %s.",
			address, diag.Suggest(name, names), diag.NearestFew(name, names))
	}
	if !keyed {
		return match{block: block}, nil
	}
	return p.findInstance(block, address, key)
}

// findInstance also takes a key whose quotes the shell has eaten.
func (p *Planner) findInstance(block *config.Target, address, key string) (match, hcl.Diagnostics) {
	if expr, diags := textfile.ParseExpression(key, "-target"); strings.HasPrefix(key, `"`) && !diags.HasErrors() {
		value, _ := expr.Value(nil)
		key, _ = keyText(value)
	}
	t := p.expand(block)
	if in := t.byKey[key]; in != nil || t.isUnknown {
		return match{block: block, keyed: true, instance: in}, nil
	}
	var addresses []string
	for _, in := range t.instances {
		addresses = append(addresses, in.plan.Address)
	}
	return match{}, diag.Error(hcl.Range{}, "Unknown instance", "%s matches nothing. The instances of %s are: %s.",
		address, block.Address(), diag.NearestFew(address, addresses))
}

// inShard goes by the key alone. An instance thus stays in its shard as others
// come and go, and one host's instances in several targets keep their order.
func (p *Planner) inShard(in *instance) bool {
	if p.opts.Shards <= 1 || in.standIn {
		return true
	}
	var n uint64
	if key, ok := keyText(in.key); ok && in.key.Type() == cty.Number {
		n, _ = strconv.ParseUint(key, 10, 64) // An index is a whole number.
	} else if ok {
		sum := sha256.Sum256([]byte(key))
		n = binary.BigEndian.Uint64(sum[:])
	}
	return n%uint64(p.opts.Shards) == uint64(p.opts.Shard-1)
}

// checkShardable gives every shard the same answer, so that none runs alone.
func (p *Planner) checkShardable(chosen []choice) {
	if p.opts.Shards <= 1 {
		return
	}
	for _, c := range chosen {
		whole := &plan.Target{Instances: make([]*plan.Instance, len(c.instances))}
		p.diags.Add("", p.batches(c.target.block, whole))
		if whole.Serial > 0 && whole.Serial < len(c.instances) {
			p.diags.Add("", diag.Error(c.target.block.Args["serial"].Range, "Cannot shard a target with serial",
				"Shards run at the same time, so more of %s could be down at once than serial allows. Run it without -shard.", c.target.block.Address()))
		}
		for _, use := range p.eval.Config.TargetUses(c.target.block, p.opts.Destroy) {
			selected := slices.ContainsFunc(chosen, func(other choice) bool { return other.target.block == use.Target })
			if selected && use.Captures && use.Target.Captures(p.opts.Destroy) {
				p.diags.Add("", diag.Error(use.Range, "Cannot shard across captured values",
					"%s needs what %s captures, which may run in another shard. Run without -shard; or run %[2]s first, "+
						"set capture_rerun = true on its step, and shard with -target=%[1]s.", c.target.block.Address(), use.Target.Address()))
			}
		}
	}
}

// batches sets the Serial and MaxFailPercentage of a target that has its instances.
func (p *Planner) batches(block *config.Target, t *plan.Target) (diags hcl.Diagnostics) {
	read := func(name, rule string, accept func(n float64, percent bool) bool) {
		attr := block.Args[name]
		if attr == nil {
			return
		}
		value, more := p.early(p.eval.Scope(), name, attr.Expr)
		if diags = append(diags, more...); !value.IsKnown() || value.IsNull() {
			return
		}
		text, _ := keyText(value)
		text, percent := strings.CutSuffix(text, "%")
		if n, err := strconv.ParseFloat(text, 64); err != nil || !accept(n, percent) {
			diags = append(diags, diag.Error(attr.Expr.Range(), "Invalid value for "+name, "It must be %s.", rule)...)
		}
	}
	read("serial", `a whole number from 1 up, or a share such as "25%"`, func(n float64, percent bool) bool {
		if percent {
			t.Serial = max(1, int(n*float64(len(t.Instances))/100))
			return n > 0 && n <= 100
		}
		t.Serial = int(min(n, eval.MaxInstances))
		return n >= 1 && n == math.Trunc(n)
	})
	read("max_fail_percentage", "a number from 0 to 100", func(n float64, _ bool) bool {
		t.MaxFailPercentage = n
		return n >= 0 && n <= 100
	})
	return diags
}

package tfmodule

import (
	"cmp"
	"maps"
	"slices"

	"tfprov/hclspec/internal/inputs"
)

// Dependency says that some resources depend on others. Each side holds the
// indexes of one block's resources, in some instances of its module.
type Dependency struct{ Needing, Needed []int }

// Dependencies returns those among resources in state, as the files have them and as state
// has recorded them. It may leave out those that follow from others. As in Terraform, a
// dependency within a module ties no instance of that module to another.
func (m *Module) Dependencies(resources []*inputs.Resource) (found []Dependency) {
	var blocks []node
	indexes, byAddress := map[node][]int{}, map[string]node{}
	for i, stored := range resources {
		n := m.nodeOf(stored.Address)
		if indexes[n] == nil {
			blocks = append(blocks, n)
		}
		indexes[n] = append(indexes[n], i)
		byAddress[n.String()] = n
	}
	if len(blocks) < 2 {
		return nil
	}
	// Such a block is among the resources whole, so what it needs has ended when it has.
	isWhole := func(n node) bool {
		return indexes[n] != nil && !slices.ContainsFunc(resources[indexes[n][0]].Module, func(step inputs.Step) bool { return step.Key.Kind != inputs.NoKey })
	}
	for _, n := range blocks {
		depths := n.upstream(isWhole)
		for _, address := range recordedDependencies(resources, indexes[n]) {
			other, isSelected := byAddress[address]
			if _, isWritten := depths[other]; isSelected && !isWritten {
				depths[other] = 0
			}
		}
		maps.DeleteFunc(depths, func(other node, _ int) bool { return other == n || indexes[other] == nil })
		inOrder := func(a, b node) int { return cmp.Compare(indexes[a][0], indexes[b][0]) }
		for _, other := range slices.SortedFunc(maps.Keys(depths), inOrder) {
			found = append(found, byModuleInstance(resources, Dependency{indexes[n], indexes[other]}, depths[other])...)
		}
	}
	return found
}

func recordedDependencies(resources []*inputs.Resource, indexes []int) (addresses []string) {
	for _, i := range indexes {
		for _, instance := range resources[i].Instances {
			addresses = append(addresses, instance.DependsOn...)
		}
	}
	return addresses
}

// upstream returns what a node needs, and looks no further than the nodes that stop it.
// Each has the number of module calls, counted from the root, that no way to it leaves.
func (n node) upstream(stops func(node) bool) map[node]int {
	depths := map[node]int{n: len(n.module.path)}
	for queue := []node{n}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		if from != n && stops(from) {
			continue
		}
		for _, to := range from.needs() {
			depth := min(depths[from], sharedCalls(from, to))
			if known, seen := depths[to]; !seen || depth < known {
				depths[to] = depth
				queue = append(queue, to)
			}
		}
	}
	return depths
}

// sharedCalls counts the module calls that a reference stays within.
func sharedCalls(from, to node) (count int) {
	own, other := from.module.path, to.module.path
	if from.kind == Variable && len(own) > 0 {
		own = own[:len(own)-1] // Its value is written in the caller.
	}
	for count < min(len(own), len(other)) && own[count].Name == other[count].Name {
		count++
	}
	return count
}

// byModuleInstance splits a dependency by the keys of the first module calls.
func byModuleInstance(resources []*inputs.Resource, whole Dependency, calls int) (parts []Dependency) {
	places := map[string]int{}
	part := func(i int) *Dependency {
		prefix := resources[i].Module[:calls].Prefix()
		if _, seen := places[prefix]; !seen {
			places[prefix] = len(parts)
			parts = append(parts, Dependency{})
		}
		return &parts[places[prefix]]
	}
	for _, i := range whole.Needing {
		d := part(i)
		d.Needing = append(d.Needing, i)
	}
	for _, i := range whole.Needed {
		d := part(i)
		d.Needed = append(d.Needed, i)
	}
	return parts
}

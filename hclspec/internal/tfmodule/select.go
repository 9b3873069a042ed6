package tfmodule

import (
	"cmp"
	"iter"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
)

// Instance is a resource instance in state.
type Instance struct {
	Address string    // module.app["eu"].aws_instance.web[0]
	Key     cty.Value // a number (count), a string (for_each) or cty.NilVal
	Self    cty.Value
	// Scope gives self, count.index and each.*, and the names of the
	// instance's module. each.value is evaluated only if it is referenced.
	Scope *Scope
}

// Resource is a resource block that has provisioners, with its instances in
// one module instance. Overrides have been applied to its blocks, whose bodies
// may be JSON: read them with a schema.
type Resource struct {
	Address      string // module.app["eu"].aws_instance.web
	DeclRange    hcl.Range
	Connection   *hcl.Block // nil if there is none
	Provisioners []*hcl.Block
	Instances    []Instance
}

// Instances returns the instances in state of a resource or instance address,
// in key order. A module step without a key stands for all its instances. It
// needs no .tf files. subject, which may be nil, is where the address stands.
func (r *Root) Instances(address string, subject *hcl.Range) ([]Instance, hcl.Diagnostics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := *cmp.Or(subject, &hcl.Range{})
	a, diags := parseAddress(address, at)
	if diags.HasErrors() {
		return nil, diags
	}
	if a.Resource == "" {
		return nil, diag.Error(at, "Invalid address", "%s is a module. Name a resource in it, such as %s.aws_instance.web.", a, a)
	}
	state, diags := r.state()
	if state == nil {
		return nil, diags
	}
	var found []Instance
	for stored, instance := range matches(state, a) {
		found = append(found, r.instance(stored, instance))
	}
	if len(found) == 0 && !r.rightlyEmpty(a) {
		return nil, r.absent(a, state, at)
	}
	return found, nil
}

// Resolve returns what the addresses (of resources, modules, or instances of
// either) select, each once, dependencies first. An address that selects no
// provisioner is an error.
func (r *Root) Resolve(addresses []string) ([]Resource, hcl.Diagnostics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all hcl.Diagnostics
	chosen := map[*inputs.Instance]bool{}
	for _, address := range addresses {
		a, diags := parseAddress(address, hcl.Range{})
		if !diags.HasErrors() {
			diags = r.choose(a, chosen)
		}
		all = diag.Merge(all, diags)
	}
	if all.HasErrors() || len(chosen) == 0 {
		return nil, all
	}
	resources, diags := r.collect(chosen)
	return resources, append(all, diags...)
}

// List returns every resource in state that has provisioners, dependencies
// first. A module that cannot be read gives a warning.
func (r *Root) List() ([]Resource, hcl.Diagnostics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state, diags := r.state()
	if state == nil {
		return nil, diags
	}
	if diags := r.top.config().diags; diags.HasErrors() {
		return nil, slices.Clone(diags)
	}
	var warnings diag.Collector
	chosen := map[*inputs.Instance]bool{}
	for stored, instance := range matches(state, inputs.Address{}) {
		d, diags := r.provisioned(stored)
		for _, problem := range diags {
			warnings.Add("", diag.Warning(*cmp.Or(problem.Subject, &hcl.Range{}), problem.Summary, "%s", problem.Detail))
		}
		chosen[instance] = d != nil
	}
	resources, diags := r.collect(chosen)
	return resources, append(warnings.All(), diags...)
}

func parseAddress(address string, at hcl.Range) (inputs.Address, hcl.Diagnostics) {
	a, err := inputs.ParseAddress(address)
	if err != nil {
		return a, diag.Error(at, "Invalid address", "%.200q is not the address of a resource or module; %s.", address, err)
	}
	return a, nil
}

// matches yields the instances that an address selects. The empty one selects all.
func matches(state *inputs.State, a inputs.Address) iter.Seq2[*inputs.Resource, *inputs.Instance] {
	covers := func(want, key inputs.Key) bool { return want.Kind == inputs.NoKey || want == key }
	return func(yield func(*inputs.Resource, *inputs.Instance) bool) {
		for _, stored := range state.Resources {
			path := stored.Module
			if a.Resource == "" {
				path = path[:min(len(path), len(a.Module))]
			} else if a.Resource != stored.Resource {
				continue
			}
			if !slices.EqualFunc(a.Module, path, func(want, step inputs.Step) bool { return want.Name == step.Name && covers(want.Key, step.Key) }) {
				continue
			}
			for _, instance := range stored.Instances {
				if covers(a.Key, instance.Key) && !yield(stored, instance) {
					return
				}
			}
		}
	}
}

// choose adds the instances with provisioners that an address selects.
func (r *Root) choose(a inputs.Address, chosen map[*inputs.Instance]bool) hcl.Diagnostics {
	state, diags := r.state()
	if state == nil {
		return diags
	}
	var inState, runnable bool
	for stored, instance := range matches(state, a) {
		d, diags := r.provisioned(stored)
		if diags.HasErrors() {
			return diags
		}
		if inState = true; d != nil {
			chosen[instance], runnable = true, true
		}
	}
	switch {
	case !inState:
		return r.absent(a, state, hcl.Range{})
	case runnable:
		return nil
	case len(r.top.config().declared) == 0:
		return diag.Error(hcl.Range{}, "No Terraform configuration",
			"The provisioners of %s are in .tf files, and the working directory has none. Name their folder with -chdir.", a)
	case a.Resource != "":
		if d, diags := r.moduleAt(a.Module).find(id{resource, a.Resource}, hcl.Range{}); d == nil {
			return diags
		}
	}
	return diag.Error(hcl.Range{}, "No provisioners", `%s has no provisioners. "tfprov rerun -list" shows what can be run.`, a)
}

// provisioned returns a resource's declaration if that has provisioners. One
// that has left the configuration has none.
func (r *Root) provisioned(stored *inputs.Resource) (*declaration, hcl.Diagnostics) {
	m := r.top
	for _, step := range stored.Module {
		if c := m.config(); c.declared[id{call, step.Name}] == nil {
			return nil, c.diags
		}
		m = m.child(step)
	}
	block := id{resource, stored.Resource}
	if c := m.config(); c.declared[block] == nil {
		return nil, c.diags
	}
	d, diags := m.find(block, hcl.Range{})
	if d == nil || len(d.blocks["provisioner"]) == 0 {
		return nil, diags
	}
	return d, nil
}

func (r *Root) collect(chosen map[*inputs.Instance]bool) ([]Resource, hcl.Diagnostics) {
	state, _ := r.state()
	var selected []*inputs.Resource
	for _, stored := range state.Resources {
		if slices.ContainsFunc(stored.Instances, func(i *inputs.Instance) bool { return chosen[i] }) {
			selected = append(selected, stored)
		}
	}
	var resources []Resource
	selected, diags := r.order(state, selected)
	for _, stored := range selected {
		d, _ := r.provisioned(stored)
		next := Resource{Address: stored.String(), DeclRange: d.at, Provisioners: d.blocks["provisioner"]}
		if blocks := d.blocks["connection"]; len(blocks) > 0 {
			next.Connection = blocks[0]
		}
		for _, instance := range stored.Instances {
			if chosen[instance] {
				next.Instances = append(next.Instances, r.instance(stored, instance))
			}
		}
		resources = append(resources, next)
	}
	return resources, diags
}

func (r *Root) instance(stored *inputs.Resource, instance *inputs.Instance) Instance {
	return Instance{
		Address: stored.String() + instance.Key.String(),
		Key:     instance.Key.Value(),
		Self:    instance.Value(),
		Scope:   &Scope{module: r.moduleAt(stored.Module), block: id{resource, stored.Resource}, key: instance.Key, self: instance},
	}
}

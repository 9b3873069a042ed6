package eval

import (
	"cmp"
	"iter"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// Resource is a resource block that has provisioners, with its instances in one module instance.
type Resource struct {
	*tfmodule.Provisioned
	Instances []*Instance
}

// Instances implements [Source]. It needs no .tf files.
func (s *Stored) Instances(address string, at hcl.Range) (found []*Instance, known bool, diags hcl.Diagnostics) {
	a, diags := parseResourceAddress(address, at)
	if diags.HasErrors() {
		return nil, false, diags
	}
	state, diags := s.state()
	if state == nil {
		return nil, false, diags
	}
	for stored, object := range matches(state, a) {
		found = append(found, s.instance(stored, object))
	}
	if len(found) == 0 && !s.rightlyEmpty(a) {
		return nil, false, s.absent(a, state, at)
	}
	return found, true, nil
}

func (s *Stored) instance(stored *inputs.Resource, object *inputs.Instance) *Instance {
	return &Instance{module: s.root.at(stored.Module), kind: tfmodule.Resource, name: stored.Resource, key: object.Key, Object: object}
}

// Resolve returns what the addresses (of resources, modules, or instances of
// either) select, each once, dependencies first. An address that selects no
// provisioner is an error.
func (s *Stored) Resolve(addresses []string) ([]Resource, hcl.Diagnostics) {
	var all hcl.Diagnostics
	chosen := map[*inputs.Instance]bool{}
	for _, address := range addresses {
		a, diags := parseAddress(address, hcl.Range{})
		if !diags.HasErrors() {
			diags = s.choose(a, chosen)
		}
		all = diag.Merge(all, diags)
	}
	if all.HasErrors() || len(chosen) == 0 {
		return nil, all
	}
	resources, diags := s.collect(chosen)
	return resources, append(diags, s.warnOfSleeps(resources)...)
}

// warnOfSleeps names the pauses that Terraform would make between the resources.
func (s *Stored) warnOfSleeps(resources []Resource) (diags hcl.Diagnostics) {
	var addresses []inputs.Address
	for _, r := range resources {
		addresses = append(addresses, inputs.Address{Module: r.Instances[0].module.path, Resource: r.Instances[0].name})
	}
	state, _ := s.state()
	for _, pause := range s.root.files.Pauses(state, addresses) {
		diags = append(diags, diag.Warning(pause.Range, "A time_sleep is skipped",
			"Terraform waits in %s between %s and %s, and rerun does not. If the pause matters, rerun them one after the other.", pause.Sleep, pause.After, pause.Before)...)
	}
	return diags
}

// Lacks reports whether an address selects nothing in state.
func (s *Stored) Lacks(address string) bool {
	a, diags := parseAddress(address, hcl.Range{})
	state, _ := s.state()
	if diags.HasErrors() || state == nil {
		return false
	}
	for range matches(state, a) {
		return false
	}
	return true
}

// List returns every resource in state that has provisioners, dependencies
// first. A module that cannot be read gives a warning.
func (s *Stored) List() ([]Resource, hcl.Diagnostics) {
	state, diags := s.state()
	if state == nil {
		return nil, diags
	}
	if diags := s.root.files.Unread(); diags.HasErrors() {
		return nil, diags
	}
	var warnings diag.Collector
	chosen := map[*inputs.Instance]bool{}
	for stored, object := range matches(state, inputs.Address{}) {
		blocks, diags := s.root.files.Provisioners(stored.Address)
		for _, problem := range diags {
			warnings.Add("", diag.Warning(*cmp.Or(problem.Subject, &hcl.Range{}), problem.Summary, "%s", problem.Detail))
		}
		chosen[object] = blocks != nil
	}
	resources, diags := s.collect(chosen)
	return resources, append(warnings.All(), diags...)
}

func parseAddress(address string, at hcl.Range) (inputs.Address, hcl.Diagnostics) {
	a, err := inputs.ParseAddress(address)
	if err != nil {
		return a, diag.Error(at, "Invalid address", "%.200q is not the address of a resource or module; %s.", address, err)
	}
	return a, nil
}

func parseResourceAddress(address string, at hcl.Range) (inputs.Address, hcl.Diagnostics) {
	a, diags := parseAddress(address, at)
	if !diags.HasErrors() && a.Resource == "" {
		diags = diag.Error(at, "Invalid address", "%s is a module. Name a resource in it, such as %s.aws_instance.web.", a, a)
	}
	return a, diags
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
func (s *Stored) choose(a inputs.Address, chosen map[*inputs.Instance]bool) hcl.Diagnostics {
	state, diags := s.state()
	if state == nil {
		return diags
	}
	var inState, runnable bool
	for stored, object := range matches(state, a) {
		blocks, diags := s.root.files.Provisioners(stored.Address)
		if diags.HasErrors() {
			return diags
		}
		inState = true
		if blocks != nil {
			chosen[object], runnable = true, true
		}
	}
	switch {
	case !inState:
		return s.absent(a, state, hcl.Range{})
	case runnable:
		return nil
	case s.root.files.IsEmpty():
		return diag.Error(hcl.Range{}, "No Terraform configuration",
			"The provisioners of %s are in .tf files, and the working directory has none. Name their folder with -chdir.", a)
	case a.Resource != "" && s.root.files.Removal(a) != nil:
		return diag.Error(hcl.Range{}, "No provisioners", "The removed block of %s has no provisioners, or has destroy = false, under which Terraform runs none.", a)
	case a.Resource != "":
		if d, diags := s.root.at(a.Module).files.Find(tfmodule.Resource, a.Resource, hcl.Range{}); d == nil {
			return diags
		}
	}
	return diag.Error(hcl.Range{}, "No provisioners", `%s has no provisioners. "tfprov rerun -list" shows what can be run.`, a)
}

func (s *Stored) collect(chosen map[*inputs.Instance]bool) (resources []Resource, diags hcl.Diagnostics) {
	state, _ := s.state()
	selected := slices.DeleteFunc(slices.Clone(state.Resources), func(stored *inputs.Resource) bool {
		return !slices.ContainsFunc(stored.Instances, func(object *inputs.Instance) bool { return chosen[object] })
	})
	selected, diags = s.root.files.Order(state, selected)
	for _, stored := range selected {
		var next Resource
		next.Provisioned, _ = s.root.files.Provisioners(stored.Address)
		for _, object := range stored.Instances {
			if chosen[object] {
				next.Instances = append(next.Instances, s.instance(stored, object))
			}
		}
		resources = append(resources, next)
	}
	return resources, diags
}

package tfmodule

import "tfprov/hclspec/internal/inputs"

// Written returns the resource blocks that have provisioners, in the root module
// and all that it calls, without instances. It reads no state, and leaves out what
// cannot be read. A folder that several calls share is taken once.
func (r *Root) Written() []Resource {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.top.written(map[*config]bool{})
}

func (m *module) written(seen map[*config]bool) (resources []Resource) {
	c := m.config()
	if seen[c] {
		return nil
	}
	seen[c] = true
	for _, name := range c.names(resource) {
		d := c.declared[id{resource, name}]
		if blocks := d.blocks["provisioner"]; len(blocks) > 0 {
			resources = append(resources, Resource{Address: m.path.Prefix() + name, DeclRange: d.at, Provisioners: blocks})
		}
	}
	for _, name := range c.names(call) {
		resources = append(resources, m.child(inputs.Step{Name: name}).written(seen)...)
	}
	return resources
}

package tfmodule

import (
	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/inputs"
)

// Provisioned is a resource block that has provisioners. Overrides have been
// applied to its blocks, whose bodies may be JSON: read them with a schema.
type Provisioned struct {
	Address      string // module.app["eu"].aws_instance.web
	DeclRange    hcl.Range
	Connection   *hcl.Block // nil if there is none
	Provisioners []*hcl.Block
}

// provisioned returns nil for a block without provisioners.
func (d *Declaration) provisioned(address string) *Provisioned {
	if len(d.blocks["provisioner"]) == 0 {
		return nil
	}
	p := &Provisioned{Address: address, DeclRange: d.Range, Provisioners: d.blocks["provisioner"]}
	if blocks := d.blocks["connection"]; len(blocks) > 0 {
		p.Connection = blocks[0]
	}
	return p
}

// Provisioners returns the blocks of a resource, or nil if it has no provisioners.
// One that has left the configuration has none.
func (m *Module) Provisioners(a inputs.Address) (*Provisioned, hcl.Diagnostics) {
	m, declared := m.At(a.Module)
	if !declared || m.Declared(Resource, a.Resource) == nil {
		return nil, m.Unread()
	}
	d, diags := m.Find(Resource, a.Resource, hcl.Range{})
	if d == nil {
		return nil, diags
	}
	return d.provisioned(a.String()), nil
}

// Written returns the resource blocks that have provisioners, in the module and all
// that it calls. It leaves out what cannot be read, and takes a folder that several
// calls share once.
func (m *Module) Written() []*Provisioned { return m.written(map[*files]bool{}) }

func (m *Module) written(seen map[*files]bool) (all []*Provisioned) {
	if seen[m.files()] {
		return nil
	}
	seen[m.files()] = true
	for _, name := range m.Names(Resource) {
		if p := m.Declared(Resource, name).provisioned(m.path.Prefix() + name); p != nil {
			all = append(all, p)
		}
	}
	for _, name := range m.Names(Call) {
		all = append(all, m.Child(name).written(seen)...)
	}
	return all
}

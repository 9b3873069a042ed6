package tfmodule

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/inputs"
)

// Provisioned is a resource block that has provisioners or a connection. Overrides have been
// applied to its blocks, whose bodies may be JSON: read them with a schema.
type Provisioned struct {
	Address      string // module.app["eu"].aws_instance.web
	DeclRange    hcl.Range
	Connection   *hcl.Block // nil if there is none
	Provisioners []*hcl.Block
}

// provisioned returns nil for a block that has neither.
func (d *Declaration) provisioned(address string) *Provisioned {
	if len(d.blocks["provisioner"]) == 0 && len(d.blocks["connection"]) == 0 {
		return nil
	}
	p := &Provisioned{Address: address, DeclRange: d.Range, Provisioners: d.blocks["provisioner"]}
	if blocks := d.blocks["connection"]; len(blocks) > 0 {
		p.Connection = blocks[0]
	}
	return p
}

// HasSteps is false for nil.
func (p *Provisioned) HasSteps() bool { return p != nil && len(p.Provisioners) > 0 }

// Provisioners returns the blocks of a resource, or nil if it has no provisioners and no
// connection. One that has left the configuration has those of its removed block.
func (m *Module) Provisioners(a inputs.Address) (*Provisioned, hcl.Diagnostics) {
	inner, declared := m.At(a.Module)
	if declared && inner.Declared(Resource, a.Resource) != nil {
		d, diags := inner.Find(Resource, a.Resource, hcl.Range{})
		if d == nil {
			return nil, diags
		}
		return d.provisioned(a.String()), nil
	}
	if d := m.Removal(a); d != nil && !d.onlyForgets() {
		return d.provisioned(a.String()), nil
	}
	return nil, inner.Unread()
}

// Removal returns the removed block for a resource, or for a module around it, or nil.
func (m *Module) Removal(a inputs.Address) *Declaration {
	inner, _ := m.At(a.Module)
	for outer := inner; outer != nil; outer = outer.parent {
		within := Unkeyed(inputs.Address{Module: a.Module[len(outer.path):], Resource: a.Resource})
		d := outer.Declared(removed, within.String())
		for i := len(within.Module); d == nil && i > 0; i-- {
			d = outer.Declared(removed, inputs.Address{Module: within.Module[:i]}.String())
		}
		if d != nil {
			return d
		}
	}
	return nil
}

// onlyForgets reports whether a removed block keeps its object, so that Terraform runs no provisioner.
func (d *Declaration) onlyForgets() bool {
	arg := d.Args["lifecycle.destroy"]
	if arg == nil {
		return false
	}
	value, _ := arg.Expr.Value(nil)
	return !value.RawEquals(cty.True)
}

// Unkeyed returns an address without any of its keys.
func Unkeyed(a inputs.Address) inputs.Address {
	path := make(inputs.Path, len(a.Module))
	for i, step := range a.Module {
		path[i].Name = step.Name
	}
	return inputs.Address{Module: path, Resource: a.Resource}
}

func removedAddress(d *Declaration) string {
	if d.Args["from"] == nil {
		return ""
	}
	ref, _ := hcl.AbsTraversalForExpr(d.Args["from"].Expr)
	var names []string
	for i := range ref {
		if name := inputs.StepName(ref, i); name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ".")
}

// Written returns the resource blocks that have provisioners, in the module and all
// that it calls. It leaves out what cannot be read, and takes a folder that several
// calls share once.
func (m *Module) Written() (all []*Provisioned) {
	for _, inner := range m.folders() {
		for _, name := range inner.Names(Resource) {
			if p := inner.Declared(Resource, name).provisioned(inner.path.Prefix() + name); p.HasSteps() {
				all = append(all, p)
			}
		}
	}
	return all
}

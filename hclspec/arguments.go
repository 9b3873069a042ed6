package hclspec

import (
	"fmt"
	"slices"

	"tfprov/hclspec/internal/schema"
)

// BlockArguments returns the names of the arguments of every block, sorted, by
// the block's header, such as `connection` or `provisioner "file"`.
func BlockArguments() map[string][]string {
	blocks := map[string][]string{
		"variable":              schema.Variable,
		"validation":            schema.Validation,
		"target":                schema.Target,
		"connection":            schema.Connection.Names(),
		`dynamic "provisioner"`: schema.Dynamic,
	}
	for kind, arguments := range schema.Provisioners {
		blocks[fmt.Sprintf("provisioner %q", kind)] = append(arguments.Names(), schema.Keywords...)
	}
	for resourceType, names := range schema.Resources {
		blocks[fmt.Sprintf("resource %q", resourceType)] = names
	}
	for header, names := range blocks {
		blocks[header] = slices.Sorted(slices.Values(names))
	}
	return blocks
}

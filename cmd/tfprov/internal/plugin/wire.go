package plugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"tfprov/cmd/tfprov/internal/plugin/tfplugin5"
)

// encodeBlock describes a [hclspec.StepType]. It requires nothing, so that the planner's checks speak.
func encodeBlock(object cty.Type) (*tfplugin5.Block, error) {
	block := &tfplugin5.Block{}
	for _, name := range slices.Sorted(maps.Keys(object.AttributeTypes())) {
		ty := object.AttributeType(name)
		if ty.IsObjectType() {
			nested, err := encodeBlock(ty)
			if err != nil {
				return nil, err
			}
			block.Blocks = append(block.Blocks, &tfplugin5.NestedBlock{Name: name, Block: nested, Nesting: tfplugin5.NestedBlock_SINGLE})
			continue
		}
		encoded, err := ty.MarshalJSON()
		if err != nil {
			return nil, err
		}
		block.Attributes = append(block.Attributes, &tfplugin5.Attribute{Name: name, Type: encoded, Optional: true})
	}
	return block, nil
}

func decodeValue(value *tfplugin5.Value, ty cty.Type) (cty.Value, error) {
	decoded, err := msgpack.Unmarshal(value.GetMsgpack(), ty)
	if err != nil {
		return cty.NilVal, fmt.Errorf("tfprov cannot read the step that it was sent; if it was upgraded during this command, run the command again: %w", err)
	}
	return decoded, nil
}

func encodeDiagnostics(diags hcl.Diagnostics) (encoded []*tfplugin5.Diagnostic) {
	for _, d := range diags {
		severity := tfplugin5.Diagnostic_ERROR
		if d.Severity == hcl.DiagWarning {
			severity = tfplugin5.Diagnostic_WARNING
		}
		encoded = append(encoded, &tfplugin5.Diagnostic{Severity: severity, Summary: d.Summary, Detail: d.Detail, Path: encodePath(d.Subject)})
	}
	return encoded
}

// encodePath takes a place as [hclspec.Loader.ValidateStep] gives it. Terraform
// turns it into a line for a step that it runs, but not for one that it validates.
func encodePath(place *hcl.Range) *tfplugin5.Path {
	if place == nil {
		return nil
	}
	path := &tfplugin5.Path{}
	for name := range strings.SplitSeq(place.Filename, ".") {
		path.Steps = append(path.Steps, &tfplugin5.Path_Step{Name: name})
	}
	return path
}

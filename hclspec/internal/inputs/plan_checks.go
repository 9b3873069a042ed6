package inputs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/internal/textfile"
)

// The checks in this file are for a plan's JSON, which names neither its folder
// nor the version of its state.

func staleError(sign string) error {
	return fmt.Errorf("it is stale, or is for another folder or workspace: %s. If it has been applied, leave out -tfplan; otherwise %s", sign, replanHint)
}

func otherFilesError(sign string) error {
	return fmt.Errorf("it was made in another folder, or the Terraform files have changed since: %s; use -chdir=DIR, or %s", sign, replanHint)
}

// checkCurrent compares the state that the plan started from with the present one.
func (d *planDocument) checkCurrent(present *State) error {
	unseen := present.instances()
	for _, object := range d.objects() {
		values, address := object.storedValues(), object.storedAddress()
		if object.isData() || values == nil {
			continue
		}
		instance := unseen[address]
		if instance == nil {
			return staleError("state no longer has " + address)
		}
		if name := changedAttribute(untypedValue(values), instance.Value()); name != "" {
			return staleError(fmt.Sprintf("%s has another %s in state", address, name))
		}
		delete(unseen, address)
	}
	for _, r := range present.Resources {
		for _, instance := range r.Instances {
			if address := r.String() + instance.Key.String(); !r.isData() && unseen[address] != nil {
				return staleError("state has gained " + address)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.OutputChanges)) {
		c := d.OutputChanges[name]
		now, found := present.Outputs[name]
		if !found {
			now = cty.NullVal(cty.DynamicPseudoType)
		}
		// A plan under -destroy evaluates the outputs anew before it deletes them.
		if !c.does("delete") && !slices.Equal(leaves(untypedValue(c.Before)), leaves(now)) {
			return staleError(fmt.Sprintf("output %q has another value in state", name))
		}
	}
	return nil
}

// changedAttribute returns "" if there is none. It passes over those that only one
// side has, since a plan sees state as a newer provider has upgraded it.
func changedAttribute(planned, present cty.Value) string {
	present, _ = present.Unmark()
	if !planned.Type().IsObjectType() || !present.Type().IsObjectType() {
		return ""
	}
	attributes := present.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(planned.Type().AttributeTypes())) {
		now, found := attributes[name]
		if found && !now.IsNull() && !slices.Equal(leaves(planned.GetAttr(name)), leaves(now)) {
			return name
		}
	}
	return ""
}

// declaredModule is what a plan's JSON tells of the root module's blocks. It has no locals.
type declaredModule struct {
	Resources   []objectName
	ModuleCalls map[string]struct{} `json:"module_calls"`
	Outputs     map[string]struct{}
	Variables   map[string]struct{}
}

func (m declaredModule) names() map[string]bool {
	names := map[string]bool{}
	for _, r := range m.Resources {
		if r.Mode == "managed" {
			names["resource "+r.Address] = true
		}
	}
	for kind, blocks := range map[string]map[string]struct{}{"module": m.ModuleCalls, "output": m.Outputs, "variable": m.Variables} {
		for name := range blocks {
			names[kind+" "+name] = true
		}
	}
	return names
}

// checkDeclarations compares the names of the root module's blocks, if its files are here and parse.
func (d *planDocument) checkDeclarations(t *Terraform) error {
	declared, readable := t.declaredNames()
	if !readable {
		return nil
	}
	planned := d.Configuration.RootModule.names()
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if !declared[name] {
			return otherFilesError("the files here have no " + name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if !planned[name] {
			return otherFilesError("the plan knows nothing of " + name)
		}
	}
	return nil
}

var declarations = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "variable", LabelNames: []string{"name"}},
}}

func (t *Terraform) declaredNames() (names map[string]bool, readable bool) {
	files := t.loadedFiles(".")
	names = map[string]bool{}
	var parser textfile.Parser
	for _, name := range files {
		file, diags := parser.ParseFile(t.Path(name))
		if diags.HasErrors() {
			return nil, false
		}
		content, _, _ := file.Body.PartialContent(declarations)
		for _, block := range content.Blocks {
			names[block.Type+" "+strings.Join(block.Labels, ".")] = true
		}
	}
	return names, len(files) > 0
}

// loadedFiles returns the names of the files that the program reads in a module's folder.
func (t *Terraform) loadedFiles(dir string) []string {
	all, _ := ConfigFiles(t.Path(dir)) // a folder that cannot be read has none
	var loaded []string
	for _, name := range all {
		stem, isJSON := strings.CutSuffix(name, ".json")
		stem, isTF := strings.CutSuffix(stem, ".tf")
		shadow := stem + ".tofu"
		if isJSON {
			shadow += ".json"
		}
		if t.ReadsTofuFiles() && !slices.Contains(all, shadow) || !t.ReadsTofuFiles() && isTF {
			loaded = append(loaded, name)
		}
	}
	return loaded
}

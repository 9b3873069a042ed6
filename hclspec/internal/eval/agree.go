package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/diag"
	"tfprov/hclspec/internal/inputs"
	"tfprov/hclspec/internal/tfmodule"
)

// callKeys holds the instances of module blocks that have resources in state, by
// addresses such as module.app["eu"].module.db.
type callKeys map[string]map[inputs.Key]bool

func callsIn(state *inputs.State) callKeys {
	calls := callKeys{}
	for _, stored := range state.Resources {
		for i, step := range stored.Module {
			address := stored.Module[:i].Prefix() + "module." + step.Name
			if calls[address] == nil {
				calls[address] = map[inputs.Key]bool{}
			}
			calls[address][step.Key] = true
		}
	}
	return calls
}

// storedKeys returns a block's instances in state. It reports false if there is no state to ask.
func (m *terraformModule) storedKeys(d *tfmodule.Declaration) ([]inputs.Key, bool) {
	state, _ := m.source.state()
	if state == nil {
		return nil, false
	}
	if m.source.calls == nil {
		m.source.calls = callsIn(state)
	}
	keys := slices.SortedFunc(maps.Keys(m.source.calls[m.qualified(d.String())]), inputs.Key.Compare)
	if stored := state.Resource(m.path, d.String()); stored != nil {
		for _, object := range stored.Instances {
			keys = append(keys, object.Key)
		}
	}
	for i, key := range keys {
		keys[i] = keyAs(d.KeyKind(), key)
	}
	return keys, true
}

// keyAs follows a block that has gained or lost count since the apply, as Terraform does.
func keyAs(kind inputs.KeyKind, key inputs.Key) inputs.Key {
	if kind != inputs.EachKey && key.Kind != inputs.EachKey && key.Index == 0 {
		key.Kind = kind
	}
	return key
}

// differences returns the instances of a repeated block that only state has, and
// those that only the files ask for.
func (m *terraformModule) differences(d *tfmodule.Declaration) (surplus, lacking []inputs.Key) {
	if d.Repeater() == nil || m.files.IsVolatile(d) {
		return nil, nil
	}
	asked, all := m.keys(d, d.Range)
	stored, ok := m.storedKeys(d)
	if !ok || !all.value.IsKnown() {
		return nil, nil
	}
	surplus, lacking = without(stored, asked), without(asked, stored)
	if d.Kind() == tfmodule.Call {
		lacking = slices.DeleteFunc(lacking, func(key inputs.Key) bool { return !m.called(d, key).asksForObjects() })
	}
	return surplus, lacking
}

func without(keys, others []inputs.Key) []inputs.Key {
	excluded := make(map[inputs.Key]bool, len(others))
	for _, key := range others {
		excluded[key] = true
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key inputs.Key) bool { return excluded[key] })
}

// asksForObjects reports whether an apply would have left a trace of the module in state.
func (m *terraformModule) asksForObjects() bool {
	for _, d := range m.files.Repeatable() {
		if m.files.IsVolatile(d) {
			continue
		}
		keys, _ := m.keys(d, d.Range)
		for _, key := range keys {
			if d.Kind() == tfmodule.Resource || m.called(d, key).asksForObjects() {
				return true
			}
		}
	}
	return false
}

func (m *terraformModule) disagreement(d *tfmodule.Declaration, surplus, lacking []inputs.Key) hcl.Diagnostics {
	list := func(keys []inputs.Key) string {
		var addresses []string
		for _, key := range keys {
			addresses = append(addresses, m.qualified(d.String())+key.String())
		}
		return diag.FirstFew(addresses)
	}
	var facts []string
	if len(surplus) > 0 {
		facts = append(facts, "State has "+list(surplus)+", which this does not ask for.")
	}
	if len(lacking) > 0 {
		facts = append(facts, "This asks for "+list(lacking)+", which state lacks.")
	}
	if len(facts) == 0 {
		return nil
	}
	arg := d.Repeater()
	return diag.Error(arg.Expr.Range(), "The "+arg.Name+" of a "+string(d.Kind())+" disagrees with state",
		"%s So the last apply had other values, or did not finish. Give its -var and -var-file options, or apply again.", strings.Join(facts, " "))
}

// CheckVariables reports where state shows a root variable that has been used to be
// wrong. It does not read state for that alone.
func (s *Stored) CheckVariables() hcl.Diagnostics {
	if !s.stateIsRead || len(s.origins) == 0 || s.filesAreNewer() {
		return nil
	}
	used := maps.Clone(s.origins)
	diags := s.root.checkRepeaters(used)
	s.origins = used // No step needs what only the check has read.
	return diags
}

func (m *terraformModule) checkRepeaters(used map[string]string) (diags hcl.Diagnostics) {
	isUsed := func(name string) bool { return used[name] != "" }
	for _, d := range m.files.Repeatable() {
		if slices.ContainsFunc(m.files.RepeatedBy(d), isUsed) {
			surplus, lacking := m.differences(d)
			found := m.disagreement(d, surplus, lacking)
			// An apply that failed halfway leaves such a state, and then its steps are most needed.
			if len(found) > 0 && len(surplus) == 0 && d.Kind() == tfmodule.Resource {
				found[0].Severity = hcl.DiagWarning
			}
			diags = append(diags, found...)
		}
		if d.Kind() != tfmodule.Call {
			continue
		}
		keys, _ := m.storedKeys(d)
		for _, key := range keys {
			diags = append(diags, m.called(d, key).checkRepeaters(used)...)
		}
	}
	return diags
}

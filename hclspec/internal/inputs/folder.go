package inputs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tfprov/hclspec/internal/textfile"
)

// ReadsTofuFiles reports whether .tofu files count, as they do for all but Terraform.
func (t *Terraform) ReadsTofuFiles() bool {
	return !strings.HasPrefix(filepath.Base(t.Program), "terraform")
}

// ImplicitVariables reads the values that Terraform takes without being asked.
func (t *Terraform) ImplicitVariables() (map[string]Assignment, hcl.Diagnostics) {
	entries, _ := os.ReadDir(t.Path(".")) // the folder has been read once, for the declaration
	var first, auto []string
	for _, entry := range entries {
		if stem := strings.TrimSuffix(entry.Name(), ".json"); stem == "terraform.tfvars" {
			first = append(first, entry.Name())
		} else if strings.HasSuffix(stem, ".auto.tfvars") {
			auto = append(auto, entry.Name())
		}
	}
	all := EnvVars(t.Environ, "TF_VAR_")
	var diags hcl.Diagnostics
	for _, name := range slices.Concat(first, auto) {
		assignments, more := ReadVarFile(t.Path(name))
		all, diags = append(all, assignments...), append(diags, more...)
	}
	byName := map[string]Assignment{}
	for _, a := range all {
		byName[a.Name] = a
	}
	return byName, diags
}

// InstalledModules returns the folders of installed modules, by keys such as "app.db".
func (t *Terraform) InstalledModules() map[string]string {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	// If it is missing or damaged, init is the remedy, as for a module that it lacks.
	raw, _ := textfile.ReadFile(t.DataPath("modules/modules.json"), textfile.MaxSource)
	text, _, _ := textfile.Decode(raw)
	_ = json.Unmarshal(text, &manifest)
	dirs := map[string]string{}
	for _, entry := range manifest.Modules {
		dirs[entry.Key] = filepath.Clean(entry.Dir)
	}
	return dirs
}

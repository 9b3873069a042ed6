package inputs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfprov/hclspec/internal/textfile"
)

var configName = regexp.MustCompile(`^[^.].*\.(tf|tofu)(\.json)?$`)

// ConfigFiles returns the names of the .tf and .tofu files in dir, sorted.
func ConfigFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && configName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Path returns the place of a path that may be relative to the folder.
func (t *Terraform) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.Dir, path)
}

// DataPath returns the place of a file in .terraform, or in TF_DATA_DIR.
func (t *Terraform) DataPath(name string) string {
	return t.Path(filepath.Join(cmp.Or(getenv(t.Environ, "TF_DATA_DIR"), ".terraform"), name))
}

// Present reports whether the folder holds a Terraform configuration or state.
func (t *Terraform) Present() bool {
	names, _ := ConfigFiles(t.Dir)
	return len(names) > 0 || slices.ContainsFunc([]string{
		t.Path("terraform.tfstate"), t.Path("terraform.tfstate.d"), t.Path("terragrunt.hcl"), t.DataPath("terraform.tfstate"),
	}, exists)
}

// Getenv returns a variable of the environment, or "".
func (t *Terraform) Getenv(name string) string { return getenv(t.Environ, name) }

// Workspace returns the name of the selected workspace.
func (t *Terraform) Workspace() string {
	raw, _ := textfile.ReadFile(t.DataPath("environment"), textfile.MaxSource)
	text, _, _ := textfile.Decode(raw)
	return cmp.Or(getenv(t.Environ, "TF_WORKSPACE"), strings.TrimSpace(string(text)), "default")
}

// InsideApply reports whether this process seems to have been started by an
// apply, whose outputs and state are stale. The reason is a clause such as
// "TFPROV_SELF is set".
func (t *Terraform) InsideApply() (reason string, inside bool) {
	if getenv(t.Environ, "TFPROV_SELF") != "" {
		return "TFPROV_SELF is set", true
	}
	if name := terraformAncestor(os.Getppid(), processTable()); name != "" {
		return "a parent process is " + name, true
	}
	dir, name := filepath.Split(t.localState())
	if lock := filepath.Join(dir, "."+name+".lock.info"); exists(lock) {
		return fmt.Sprintf("the local state is locked; delete %s if Terraform is not running", lock), true
	}
	return "", false
}

// localState returns where the local backend keeps the workspace's state.
func (t *Terraform) localState() string {
	var settings struct {
		Backend struct {
			Type   string
			Config struct {
				Path         string
				WorkspaceDir string `json:"workspace_dir"`
			}
		}
	}
	raw, _ := textfile.ReadFile(t.DataPath("terraform.tfstate"), textfile.MaxSource)
	config := settings.Backend.Config
	if json.Unmarshal(raw, &settings) == nil && settings.Backend.Type == "local" {
		config = settings.Backend.Config
	}
	if workspace := t.Workspace(); workspace != "default" {
		return t.Path(filepath.Join(cmp.Or(config.WorkspaceDir, "terraform.tfstate.d"), workspace, "terraform.tfstate"))
	}
	return t.Path(cmp.Or(config.Path, "terraform.tfstate"))
}

// Version managers and CI wrappers add to the name; terraform-ls is another program.
var terraformName = regexp.MustCompile(`(?i)^(terraform|tofu|opentofu)(-bin|[-_]?v?\d.*)?(\.exe)?$`)

// A process is the zero value if it cannot be found.
type process struct {
	name   string
	parent int
}

func terraformAncestor(pid int, find func(pid int) process) string {
	// Reused process ids can form a loop.
	for seen := map[int]bool{0: true}; !seen[pid]; {
		p := find(pid)
		if terraformName.MatchString(p.name) {
			return p.name
		}
		seen[pid], pid = true, p.parent
	}
	return ""
}

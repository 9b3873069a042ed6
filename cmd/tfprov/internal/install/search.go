package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Search is where one program looks for plugins from the working directory.
type Search struct {
	// Name is "Terraform" or "OpenTofu".
	Name string
	// Dirs are in the order of their rank.
	Dirs []string
	// Forced is set if they are those of "init -plugin-dir".
	Forced bool
}

// Includes reports whether a folder is searched.
func (s Search) Includes(folder Folder) bool {
	return slices.ContainsFunc(s.Dirs, func(dir string) bool { return isSameFile(dir, folder.Path) })
}

// loader is a program that loads plugins.
type loader struct {
	name string
	// dir holds the program, and is empty if that is not on PATH.
	dir      string
	heedsXDG bool
}

// loaders returns those on PATH, or both if neither is.
func loaders() []loader {
	terraform := loader{name: "Terraform", dir: dirOf("terraform")}
	tofu := loader{name: "OpenTofu", dir: dirOf("tofu"), heedsXDG: true}
	switch {
	case terraform.dir != "" && tofu.dir == "":
		return []loader{terraform}
	case terraform.dir == "" && tofu.dir != "":
		return []loader{tofu}
	default:
		return []loader{terraform, tofu}
	}
}

func dirOf(command string) string {
	path, err := exec.LookPath(command)
	if err != nil {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	return filepath.Dir(resolved)
}

func searchesHere() (searches []Search, err error) {
	dataDir := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	forced, err := forcedDirs(filepath.Join(dataDir, "plugin_path"))
	if err != nil {
		return nil, err
	}
	for _, l := range loaders() {
		search := Search{Name: l.name, Dirs: forced, Forced: len(forced) > 0}
		if !search.Forced {
			search.Dirs = l.usualDirs(dataDir)
		}
		searches = append(searches, search)
	}
	return searches, nil
}

func (l loader) usualDirs(dataDir string) []string {
	dirs := []string{"."}
	if l.dir != "" {
		dirs = append(dirs, l.dir)
	}
	dirs = append(dirs, Local().Path, filepath.Join(dataDir, "plugins", platform))
	if global, err := Global(); err == nil {
		dirs = append(dirs, global.Path, filepath.Join(global.Path, platform))
	}
	if xdg := os.Getenv("XDG_DATA_HOME"); xdg != "" && l.heedsXDG {
		dirs = append(dirs, filepath.Join(xdg, "opentofu", "plugins"), filepath.Join(xdg, "opentofu", "plugins", platform))
	}
	return dirs
}

func forcedDirs(path string) (dirs []string, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &dirs); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return dirs, nil
}

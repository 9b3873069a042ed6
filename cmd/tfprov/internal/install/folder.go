package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Folder is a place for the plugins.
type Folder struct {
	Path string
	// levels is how many of the path's last folders serve only to hold plugins.
	levels int
}

// Local is the working directory's plugin folder.
func Local() Folder { return Folder{filepath.Join("terraform.d", "plugins", platform), 3} }

// Global is the user's plugin folder.
func Global() (Folder, error) {
	if runtime.GOOS == "windows" {
		appData, err := os.UserConfigDir()
		return Folder{filepath.Join(appData, "terraform.d", "plugins"), 2}, err
	}
	home, err := os.UserHomeDir()
	return Folder{filepath.Join(home, ".terraform.d", "plugins"), 2}, err
}

// WouldHide returns the folder of OpenTofu's settings and credentials that
// OpenTofu would stop reading once the [Global] folder existed, or "".
func WouldHide(global Folder) string {
	xdg := os.Getenv("XDG_CONFIG_HOME")
	if runtime.GOOS == "windows" || xdg == "" || exists(filepath.Dir(global.Path)) {
		return ""
	}
	if settings := filepath.Join(xdg, "opentofu"); exists(settings) {
		return settings
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f Folder) removeIfEmpty() {
	path := f.Path
	for range f.levels {
		// Removing a link to a folder would succeed whatever that holds.
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return
		}
		_ = os.Remove(path)
		path = filepath.Dir(path)
	}
}

// Search is where Terraform looks for plugins from the working directory.
type Search struct {
	// Dirs are in the order of their rank.
	Dirs []string
	// Forced is set if they are those of "init -plugin-dir".
	Forced bool
}

// Includes reports whether a folder is searched.
func (s Search) Includes(folder Folder) bool {
	return slices.ContainsFunc(s.Dirs, func(dir string) bool { return isSameFile(dir, folder.Path) })
}

// SearchHere takes together the folders of Terraform and of OpenTofu.
func SearchHere() (Search, error) {
	dataDir := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	forced, err := forcedDirs(filepath.Join(dataDir, "plugin_path"))
	if err != nil || len(forced) > 0 {
		return Search{Dirs: forced, Forced: true}, err
	}
	dirs := slices.Concat([]string{"."}, programDirs(), []string{Local().Path, filepath.Join(dataDir, "plugins", platform)})
	if global, err := Global(); err == nil {
		dirs = append(dirs, global.Path, filepath.Join(global.Path, platform))
	}
	if xdg := os.Getenv("XDG_DATA_HOME"); xdg != "" {
		dirs = append(dirs, filepath.Join(xdg, "opentofu", "plugins"), filepath.Join(xdg, "opentofu", "plugins", platform))
	}
	return Search{Dirs: dirs}, nil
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

func programDirs() (dirs []string) {
	for _, name := range []string{"terraform", "tofu"} {
		path, _ := exec.LookPath(name)
		resolved, err := filepath.EvalSymlinks(path)
		if path != "" && err == nil {
			dirs = append(dirs, filepath.Dir(resolved))
		}
	}
	return slices.Compact(dirs)
}

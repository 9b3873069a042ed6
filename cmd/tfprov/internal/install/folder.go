package install

import (
	"os"
	"path/filepath"
	"runtime"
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

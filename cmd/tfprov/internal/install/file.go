package install

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

// Program is the running tfprov.
type Program struct {
	// Path is absolute.
	Path string
	// mainPackage is what every build of tfprov has in common.
	mainPackage string
}

// Running returns the program by the path that it was started by, if that leads
// to it. A package manager keeps such a link, and moves the file with each version.
func Running() (Program, error) {
	path, err := os.Executable()
	if err != nil {
		return Program{}, err
	}
	started, _ := exec.LookPath(os.Args[0])
	started, _ = filepath.Abs(started)
	if isSameFile(started, path) {
		path = started
	}
	return programAt(path)
}

func programAt(path string) (Program, error) {
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return Program{}, err
	}
	return Program{Path: path, mainPackage: build.Path}, nil
}

// State is what lies at a plugin's path.
type State int

// The states.
const (
	Absent State = iota
	// Current is this program, or a copy of it that can be run.
	Current
	// OtherBuild is any other tfprov.
	OtherBuild
	// Unrunnable is a tfprov that has lost its permission to run.
	Unrunnable
	// Broken is a link to a tfprov that is gone.
	Broken
	// Foreign is whatever is not known to be tfprov's.
	Foreign
)

// File is a plugin's path, and what lies there.
type File struct {
	Path  string
	State State
	// Target is empty unless it is a link.
	Target string
}

// isPortable reports whether a tfprov would still work if its folder went to another machine.
func (f File) isPortable() bool {
	return (f.State == Current || f.State == OtherBuild || f.State == Unrunnable) && !filepath.IsAbs(f.Target)
}

// inspect runs nothing that it finds.
func (p Program) inspect(path string) File {
	target, _ := os.Readlink(path)
	return File{Path: path, State: p.stateOf(path, target), Target: target}
}

func (p Program) stateOf(path, target string) State {
	info, err := os.Stat(path)
	switch {
	case err != nil && target == "":
		return Absent
	case errors.Is(err, fs.ErrNotExist) && p.isNamedLike(target):
		return Broken
	case err != nil || !info.Mode().IsRegular():
		return Foreign
	}
	found, err := programAt(path)
	switch {
	case err != nil || found.mainPackage != p.mainPackage:
		return Foreign
	case runtime.GOOS != "windows" && info.Mode()&0o111 == 0:
		return Unrunnable
	case isSameFile(path, p.Path) || hasSameBytes(path, p.Path):
		return Current
	default:
		return OtherBuild
	}
}

// isNamedLike is all that can be known of a file that is gone.
func (p Program) isNamedLike(path string) bool {
	name := filepath.Base(path)
	usualName := regexp.MustCompile(`^tfprov($|[-_.])`)
	return usualName.MatchString(name) || name == filepath.Base(p.Path)
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func hasSameBytes(a, b string) bool {
	first, firstErr := os.ReadFile(a)
	second, secondErr := os.ReadFile(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

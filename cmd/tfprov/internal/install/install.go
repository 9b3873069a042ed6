// Package install puts the plugins where Terraform finds them, takes them away,
// and says what Terraform would load.
package install

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Action is what was done at a plugin's path.
type Action int

// The actions.
const (
	Kept Action = iota
	Linked
	Copied
	Removed
)

// Change is an action, and what lay there before it.
type Change struct {
	File
	Action Action
}

// ForeignError says that files stand in the way which are not tfprov's.
type ForeignError struct{ Files []File }

func (e *ForeignError) Error() string { return fmt.Sprintf("%s is not tfprov's", e.Files[0].Path) }

func (p Program) inspectAll(dir string) (files []File) {
	for _, kind := range Kinds {
		files = append(files, p.inspect(filepath.Join(dir, fileName(kind))))
	}
	return files
}

// Install makes links, or copies if asked or if links cannot be made. After a
// [ForeignError] nothing has changed. After another, the changes are those made so far.
func (p Program) Install(folder Folder, asCopies bool) (changes []Change, err error) {
	files := p.inspectAll(folder.Path)
	var foreign []File
	for _, file := range files {
		if file.State == Foreign {
			foreign = append(foreign, file)
		}
	}
	if len(foreign) > 0 {
		return nil, &ForeignError{foreign}
	}
	if err := os.MkdirAll(folder.Path, 0o755); err != nil {
		return nil, err
	}
	for _, file := range files {
		action, err := p.place(file, asCopies)
		if err != nil {
			return changes, err
		}
		changes = append(changes, Change{file, action})
	}
	return changes, nil
}

// place never turns a copy or a relative link, which may be meant for another
// machine, into a link to this one's tfprov.
func (p Program) place(file File, asCopy bool) (Action, error) {
	switch {
	case asCopy, file.isPortable() && file.Target == "":
		return p.placeCopy(file)
	case file.isPortable(), file.Target == p.Path:
		return Kept, nil
	}
	err := replace(file.Path, func(staged string) error { return os.Symlink(p.Path, staged) })
	if err != nil {
		return p.placeCopy(file)
	}
	return Linked, nil
}

func (p Program) placeCopy(file File) (Action, error) {
	if file.State == Current && file.Target == "" {
		return Kept, nil
	}
	program, err := os.ReadFile(p.Path)
	if err != nil {
		return Kept, err
	}
	return Copied, replace(file.Path, func(staged string) error { return os.WriteFile(staged, program, 0o755) })
}

// replace changes path at one stroke, so that an apply under way never finds it
// missing or half written, and nothing is written through a link.
func replace(path string, create func(staged string) error) error {
	staged := filepath.Join(filepath.Dir(path), ".tfprov-"+rand.Text())
	defer os.Remove(staged)
	if err := create(staged); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// Uninstall removes the plugins that are tfprov's, and keeps any others.
func (p Program) Uninstall(folder Folder) (changes []Change, err error) {
	if _, err := os.ReadDir(folder.Path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, file := range p.inspectAll(folder.Path) {
		switch file.State {
		case Absent:
		case Foreign:
			changes = append(changes, Change{file, Kept})
		default:
			if err := os.Remove(file.Path); err != nil {
				return changes, err
			}
			changes = append(changes, Change{file, Removed})
		}
	}
	if len(changes) > 0 {
		folder.removeIfEmpty()
	}
	return changes, nil
}

package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport/files"
)

// Fingerprinter sums up what steps would do. It is safe for concurrent use, and
// reads a large file once however many instances send it.
type Fingerprinter struct {
	mu    sync.Mutex
	large map[string]func() (string, error)
}

// Step returns a digest of a step and of the files that it sends. It leaves out
// the connection, the step's name and where the files are on this machine. It
// fails if a file cannot be read.
func (f *Fingerprinter) Step(ctx context.Context, step *plan.Step) (string, error) {
	d := digest{Hash: sha256.New()}
	if cwd, err := os.Getwd(); err == nil && len(cwd) > len(filepath.VolumeName(cwd))+1 {
		d.local = strings.NewReplacer(cwd, "\x00", filepath.ToSlash(cwd), "\x00")
	}
	arguments := kinds.Arguments(step.Kind)
	field(d, "kind", step.Kind)
	var err error
	switch {
	case arguments == nil:
		err = fmt.Errorf("there is no provisioner of the kind %q", step.Kind)
	case step.Disabled:
		// It has no other argument.
		field(d, "disabled", true)
	case step.Pending != nil:
		err = f.pending(ctx, d, step.Pending)
	default:
		err = f.arguments(ctx, d, step, arguments)
	}
	return string(d.Sum(nil)), err
}

// Stamp names the state of the files that a step uploads, without reading them.
func Stamp(step *plan.Step) string {
	if step.File == nil || step.File.Download {
		return ""
	}
	source, err := files.List(step.File)
	if err != nil {
		return ""
	}
	sum := sha256.New()
	for _, entry := range source.Entries {
		if !entry.Dir {
			fmt.Fprintln(sum, entry.Version(), entry.Link)
		}
	}
	return string(sum.Sum(nil))
}

type digest struct {
	hash.Hash
	local *strings.Replacer
}

// anywhere makes text the same from any checkout.
func (d digest) anywhere(text string) string {
	if d.local == nil {
		return text
	}
	return d.local.Replace(text)
}

// field leaves out a zero value.
func field[T comparable](d digest, name string, value T) {
	if value != *new(T) {
		fmt.Fprintf(d, "%s=%q\n", name, fmt.Sprint(value))
	}
}

func (f *Fingerprinter) pending(ctx context.Context, d digest, pending *plan.Pending) error {
	field(d, "pending", d.anywhere(pending.Identity))
	for _, name := range pending.Files {
		if err := f.tree(ctx, d, &plan.File{Source: name, Exclude: pending.Exclude, KeepLinks: pending.KeepLinks}); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fingerprinter) arguments(ctx context.Context, d digest, step *plan.Step, arguments []kinds.Argument) error {
	for _, argument := range arguments {
		if argument.Effects == nil {
			continue
		}
		for _, effect := range argument.Effects(step) {
			if err := f.effect(ctx, d, step, effect); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fingerprinter) effect(ctx context.Context, d digest, step *plan.Step, e kinds.Effect) error {
	switch e.Form {
	case kinds.Setting:
		field(d, e.Name, e.Value)
	case kinds.LocalSetting:
		field(d, e.Name, d.anywhere(e.Value))
	case kinds.Element:
		fmt.Fprintf(d, "%s+%q\n", e.Name, e.Value)
	case kinds.Script:
		text, err := os.ReadFile(e.Value)
		// A checkout with other line endings runs the same script.
		field(d, e.Name, "+"+strings.ReplaceAll(string(text), "\r\n", "\n"))
		return err
	case kinds.Upload:
		return f.tree(ctx, d, step.File)
	}
	return nil
}

func (f *Fingerprinter) tree(ctx context.Context, d digest, x *plan.File) error {
	source, err := files.List(x)
	if err != nil {
		return err
	}
	field(d, "contents", source.Contents)
	if !source.Contents {
		field(d, "name", source.Name)
	}
	for _, entry := range source.Entries {
		field(d, "path", entry.Path)
		if x.PreserveMode {
			field(d, "mode", uint32(entry.Mode))
		}
		field(d, "link", entry.Link)
		if entry.Dir || entry.Link != "" {
			continue
		}
		sum, err := f.contents(ctx, entry)
		if err != nil {
			return err
		}
		field(d, "sha256", sum)
	}
	return nil
}

func (f *Fingerprinter) contents(ctx context.Context, entry files.Entry) (string, error) {
	if entry.Size < 1<<20 || entry.Version() == "" {
		return entry.Hash(ctx)
	}
	f.mu.Lock()
	read := f.large[entry.Version()]
	if read == nil {
		if f.large == nil {
			f.large = map[string]func() (string, error){}
		}
		read = sync.OnceValues(func() (string, error) { return entry.Hash(ctx) })
		f.large[entry.Version()] = read
	}
	f.mu.Unlock()
	return read()
}

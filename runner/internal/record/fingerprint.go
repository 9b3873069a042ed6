package record

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	field(d, "kind", step.Kind)
	field(d, "disabled", step.Disabled)
	var err error
	switch {
	case step.Disabled:
	case step.Pending != nil:
		field(d, "pending", d.anywhere(step.Pending.Identity))
		for _, name := range step.Pending.Files {
			if err = f.tree(ctx, d, &plan.File{Source: name}); err != nil {
				break
			}
		}
	default:
		err = f.arguments(ctx, d, step)
	}
	return string(d.Sum(nil)), err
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

// field leaves out a zero value, so that a later release can add arguments
// without changing the fingerprints of steps that do not use them.
func field[T comparable](d digest, name string, value T) {
	if value != *new(T) {
		fmt.Fprintf(d, "%s=%q\n", name, fmt.Sprint(value))
	}
}

func list[T comparable](d digest, name string, values []T) {
	for _, value := range values {
		fmt.Fprintf(d, "%s+%q\n", name, fmt.Sprint(value))
	}
}

func (d digest) environment(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		field(d, "environment", name+"="+d.anywhere(env[name]))
	}
}

func (d digest) reboot(o plan.RebootOptions) {
	field(d, "reboot_command", o.Command)
	field(d, "test_command", o.TestCommand)
	field(d, "boot_id_command", o.BootIDCommand)
}

// arguments adds those that change what a step does. Timeouts, pauses and
// retries only change how long it may take.
func (f *Fingerprinter) arguments(ctx context.Context, d digest, step *plan.Step) error {
	field(d, "on_failure", step.ContinueOnFailure)
	if step.Capture != nil {
		field(d, "capture", step.Capture.Name)
	}
	switch step.Kind {
	case plan.KindRemoteExec:
		return d.remoteExec(step.RemoteExec)
	case plan.KindFile:
		return f.file(ctx, d, step.File)
	case plan.KindLocalExec:
		x := step.LocalExec
		field(d, "command", d.anywhere(x.Command))
		field(d, "interpreter", d.anywhere(strings.Join(x.Interpreter, "\x01")))
		field(d, "working_dir", d.anywhere(x.WorkingDir))
		list(d, "valid_exit_codes", x.ValidExitCodes)
		d.environment(x.Environment)
	case plan.KindReboot:
		field(d, "if_required", step.Reboot.IfRequired)
		field(d, "local_command", d.anywhere(step.Reboot.LocalCommand))
		d.reboot(step.Reboot.Options)
	case plan.KindWait:
		field(d, "cloud_init", step.Wait.CloudInit)
		field(d, "command", step.Wait.Command)
	}
	return nil
}

func (d digest) remoteExec(x *plan.RemoteExec) error {
	list(d, "inline", x.Inline)
	list(d, "interpreter", x.Interpreter)
	list(d, "valid_exit_codes", x.ValidExitCodes)
	list(d, "reboot_exit_codes", x.RebootExitCodes)
	for _, name := range slices.Sorted(maps.Keys(x.Environment)) {
		field(d, "environment", name+"="+x.Environment[name])
	}
	field(d, "errexit", x.Errexit)
	field(d, "pty", x.PTY)
	field(d, "resumable", x.Resumable)
	field(d, "sudo", x.Sudo)
	field(d, "allow_missing_exit_status", x.AllowMissingExitStatus)
	field(d, "expect_disconnect", x.ExpectDisconnect)
	field(d, "reboot", x.Reboot)
	d.reboot(x.RebootOptions)
	for _, name := range x.Scripts {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		// A checkout with other line endings runs the same script.
		field(d, "script", "+"+strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	return nil
}

func (f *Fingerprinter) file(ctx context.Context, d digest, x *plan.File) error {
	field(d, "sudo", x.Sudo)
	field(d, "owner", x.Owner)
	field(d, "group", x.Group)
	field(d, "preserve", x.PreserveMode)
	if x.Mode != nil {
		field(d, "permissions", fmt.Sprintf("%04o", uint32(*x.Mode)))
	}
	if x.Download {
		field(d, "download", x.Source)
		field(d, "destination", d.anywhere(x.Destination))
		return nil
	}
	field(d, "destination", x.Destination)
	return f.tree(ctx, d, x)
}

func (f *Fingerprinter) tree(ctx context.Context, d digest, x *plan.File) error {
	source, err := files.List(x)
	if err != nil {
		return err
	}
	if field(d, "contents", source.Contents); !source.Contents {
		field(d, "name", source.Name)
	}
	for _, entry := range source.Entries {
		field(d, "path", entry.Path)
		if x.PreserveMode {
			field(d, "mode", uint32(entry.Mode))
		}
		if entry.Dir {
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

package files

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"tfprov/runner/internal/transport"
)

// Sink stores a download. Its own failures are final; those of the readers
// that it is given pass through.
type Sink struct {
	transfer *transport.Transfer
	// root confines a directory download, and is nil for a single file.
	root *os.Root
}

// NewSink settles where a download lands. Name is the source's base name.
func NewSink(t *transport.Transfer, name string, isDir, contents bool) (*Sink, error) {
	if t.Root == "" {
		info, err := os.Stat(t.Destination)
		root, warning, err := Layout{
			Name: name, SourceIsDir: isDir, Contents: contents,
			Destination: filepath.ToSlash(t.Destination), DestinationIsDir: err == nil && info.IsDir(),
		}.Root()
		if err != nil {
			return nil, transport.Final(err)
		}
		if warning != "" {
			t.Warn(warning)
		}
		t.Root = filepath.FromSlash(root)
	}
	s := &Sink{transfer: t}
	t.Fetched = nil
	if !isDir {
		return s, local(os.MkdirAll(filepath.Dir(t.Root), 0o755))
	}
	if _, err := os.Stat(t.Root); err != nil {
		s.noteChange(".", transport.Created, true)
	}
	if err := os.MkdirAll(t.Root, 0o755); err != nil {
		return s, local(err)
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return s, local(err)
	}
	s.root = root
	s.noteFetched(".")
	sweep(root, ".")
	return s, nil
}

// Close releases the destination.
func (s *Sink) Close() {
	if s.root != nil {
		_ = s.root.Close()
	}
}

// Dir makes a directory, named as in [Entry.Path].
func (s *Sink) Dir(name string, mode fs.FileMode) error {
	if s.root == nil || !filepath.IsLocal(filepath.FromSlash(name)) {
		return escapes(name)
	}
	if name == "." {
		// NewSink has made it.
		return nil
	}
	if !s.transfer.PreserveMode {
		mode = 0o755
	}
	s.noteFetched(name)
	if _, err := s.root.Stat(filepath.FromSlash(name)); err != nil {
		s.noteChange(name, transport.Created, true)
	}
	sweep(s.root, filepath.FromSlash(name))
	return local(s.root.MkdirAll(filepath.FromSlash(name), mode.Perm()|0o700))
}

// File stores all of r under a name as in [Entry.Path]. If r fails, the
// destination stays as it was.
func (s *Sink) File(name string, mode fs.FileMode, r io.Reader) error {
	file, err := s.Create(name, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, r); err != nil {
		return err
	}
	return file.Commit()
}

// Create starts a file, named as in [Entry.Path].
func (s *Sink) Create(name string, sourceMode fs.FileMode) (*Incoming, error) {
	target := filepath.FromSlash(name)
	if (s.root == nil) != (name == ".") || !filepath.IsLocal(target) {
		return nil, escapes(name)
	}
	file := &Incoming{sink: s, name: name, root: s.root, target: target}
	if s.root == nil {
		if err := file.openParent(); err != nil {
			return nil, local(err)
		}
	}
	s.noteFetched(name)
	if err := file.stage(sourceMode); err != nil {
		file.closeParent()
		return nil, local(err)
	}
	return file, nil
}

func (s *Sink) noteChange(name string, kind transport.ChangeKind, dir bool) {
	s.transfer.Changes = append(s.transfer.Changes, transport.Change{Path: name, Kind: kind, Dir: dir})
}

func (s *Sink) noteFetched(name string) {
	s.transfer.Fetched = append(s.transfer.Fetched, filepath.Join(s.transfer.Root, filepath.FromSlash(name)))
}

// mode picks a file's permissions, and says whether they override the umask.
// A host is never trusted with the set-ID bits.
func (s *Sink) mode(root *os.Root, target string, sourceMode fs.FileMode) (mode fs.FileMode, exact bool) {
	if s.transfer.Mode != nil {
		return s.transfer.Mode.Perm(), true
	}
	if s.transfer.PreserveMode {
		return sourceMode.Perm(), true
	}
	if old, err := root.Stat(target); err == nil {
		return old.Mode().Perm(), true
	}
	// What is private on the host stays private here.
	if sourceMode != 0 && sourceMode&0o044 == 0 {
		return 0o600, false
	}
	return 0o644, false
}

func local(err error) error {
	if err == nil {
		return nil
	}
	return transport.Final(fmt.Errorf("cannot store the download: %w", err))
}

func escapes(name string) error {
	return transport.Final(fmt.Errorf("the host sent the name %q, which lies outside the destination", name))
}

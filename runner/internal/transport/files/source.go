// Package files is the local side of a transfer, the same for every platform:
// it lists what an upload sends and stores what a download receives.
package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"tfprov/hclspec/plan"
)

// Entry is a file or directory to upload.
type Entry struct {
	// Path is slash-separated and relative to the source, which itself is ".".
	Path string
	Dir  bool
	Size int64
	// Mode holds the permission bits as chmod numbers them.
	Mode fs.FileMode
	// Link is the target of a symbolic link that is sent as one. It has no size or mode.
	Link string

	local, content string
	modified       time.Time
}

// Version names this state of a local file, and is empty for content.
func (e Entry) Version() string {
	if e.local == "" {
		return ""
	}
	return fmt.Sprintf("%d %d %s", e.Size, e.modified.UnixNano(), e.local)
}

// Hash returns the SHA-256, in hexadecimal, of what a read of a file entry
// gives, even if the file is written to meanwhile.
func (e Entry) Hash(ctx context.Context) (string, error) {
	r, err := e.Open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	sum := sha256.New()
	for ctx.Err() == nil {
		_, err := io.CopyN(sum, r, min(e.Size+1, 4<<20)+512)
		if errors.Is(err, io.EOF) || errors.Is(err, ErrChanged) {
			return hex.EncodeToString(sum.Sum(nil)), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", context.Cause(ctx)
}

// Source is what an upload sends.
type Source struct {
	// Name is the source's base name, or empty for content.
	Name string
	// Contents is set for "dir/", which stands for what the directory holds.
	Contents bool
	// Entries starts with the source itself. A directory precedes what it holds.
	Entries []Entry

	exclude   []string
	keepLinks bool
}

// IsDir reports whether the source is a directory.
func (s *Source) IsDir() bool { return s.Entries[0].Dir }

// List reads the source of an upload. It fails for one that does not suit the step's arguments.
func List(f *plan.File) (*Source, error) {
	s, err := list(f)
	if err != nil {
		return nil, fmt.Errorf("cannot read the source: %w", err)
	}
	isFile := func(e Entry) bool { return !e.Dir }
	switch root := s.Entries[0]; {
	case f.ValidateCommand != "" && (root.Dir || root.Link != ""):
		return nil, fmt.Errorf("validate_command checks a single file, and %s is not one; check the result in a later step", f.Source)
	case f.Purge && !root.Dir:
		return nil, fmt.Errorf("purge needs a folder as the source, and %s is not one; remove purge", f.Source)
	case f.Purge && !slices.ContainsFunc(s.Entries, isFile):
		return nil, fmt.Errorf("%s has no file to send, so purge would empty the destination; to do that, use remote-exec", f.Source)
	}
	return s, nil
}

func list(f *plan.File) (*Source, error) {
	if f.Source == "" || f.Source == os.DevNull {
		entry := Entry{Path: ".", Size: int64(len(f.Content)), Mode: 0o644, content: f.Content}
		return &Source{Entries: []Entry{entry}}, nil
	}
	s := &Source{Name: filepath.Base(f.Source), Contents: MeansContents(filepath.ToSlash(f.Source)), exclude: f.Exclude, keepLinks: f.KeepLinks}
	return s, s.walk(f.Source, ".", nil)
}

// Excludes reports whether a path, as in [Entry.Path], matches a pattern of exclude.
func (s *Source) Excludes(name string) bool {
	return name != "." && slices.ContainsFunc(s.exclude, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// MeansContents reports whether a slash-separated source stands for what a
// directory holds, and not for the directory.
func MeansContents(source string) bool {
	base := path.Base(source)
	return strings.HasSuffix(source, "/") || base == "." || base == ".." || source == "~"
}

func (s *Source) walk(local, rel string, parents []fs.FileInfo) error {
	if s.Excludes(rel) {
		return nil
	}
	stat := os.Stat
	// "link/" stands for what the link leads to.
	if s.keepLinks && (rel != "." || !s.Contents) {
		stat = os.Lstat
	}
	info, err := stat(local)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(local)
		s.Entries = append(s.Entries, Entry{Path: rel, Link: filepath.ToSlash(target)})
		return err
	}
	entry := Entry{Path: rel, Dir: info.IsDir(), Mode: chmodBits(info.Mode()), local: local, modified: info.ModTime()}
	if info.Mode().IsRegular() {
		entry.Size = info.Size()
		s.Entries = append(s.Entries, entry)
		return nil
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is neither a file nor a directory; move it out of the source", local)
	}
	if slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }) {
		return fmt.Errorf("%s links to a directory that holds it; remove the link", local)
	}
	s.Entries = append(s.Entries, entry)
	children, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	for _, child := range children {
		childLocal := strings.TrimSuffix(local, string(filepath.Separator)) + string(filepath.Separator) + child.Name()
		if err := s.walk(childLocal, path.Join(rel, child.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

var specialBits = map[fs.FileMode]fs.FileMode{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000}

func chmodBits(mode fs.FileMode) fs.FileMode {
	bits := mode.Perm()
	for flag, bit := range specialBits {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}

// Layout holds the facts that decide where a transfer lands.
type Layout struct {
	// Name and Contents describe the source, as in [Source].
	Name                  string
	SourceIsDir, Contents bool
	// Destination is slash-separated and as the user wrote it.
	Destination      string
	DestinationIsDir bool
}

// Root returns the path that the source itself gets, and a warning if a second
// run would choose another.
func (l Layout) Root() (root, warning string, err error) {
	inside := strings.TrimSuffix(l.Destination, "/") + "/" + l.Name
	plain := strings.TrimRight(l.Destination, "/")
	if plain == "" {
		plain = "/"
	}
	switch {
	case l.SourceIsDir && l.Contents:
		return plain, "", nil
	case l.SourceIsDir && l.DestinationIsDir:
		return inside, "", nil
	case l.SourceIsDir:
		return plain, fmt.Sprintf("%s does not exist yet, so it becomes the copy of %s, but a second run would copy to %s. "+
			`End the source with "/" to get the same layout every time.`, plain, l.Name, inside), nil
	case !l.DestinationIsDir && !strings.HasSuffix(l.Destination, "/"):
		return plain, "", nil
	case l.Name == "":
		return "", "", errors.New(l.Destination + " is a directory, and content has no name of its own; end the destination with a file name")
	default:
		return inside, "", nil
	}
}

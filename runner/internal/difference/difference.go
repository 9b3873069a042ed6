// Package difference words how an upload differs from what its host has, and
// decides which lines may be shown.
package difference

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/rogpeppe/go-internal/diff"

	"tfprov/hclspec/plan"
	"tfprov/hclspec/secret"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// maxLines bounds the lines that are shown of one file, and maxText the bytes of all of an upload's.
const maxLines, maxText = 1000, 1 << 20

// Difference is one path, masked. It has the fields of runner.Difference.
type Difference struct {
	Path, Action, Note, Diff string
}

var actions = map[transport.ChangeKind]string{
	transport.Created: "create", transport.Replaced: "update", transport.Adjusted: "adjust", transport.Removed: "delete",
}

// Describe words what [transport.Host.Compare] has found for an upload, whose root is shown as given.
func Describe(file *plan.File, root string, source *files.Source, found []transport.Difference, secrets *secret.Set) (described []Difference) {
	entries := make(map[string]files.Entry, len(source.Entries))
	for _, entry := range source.Entries {
		entries[entry.Path] = entry
	}
	d := &describer{file: file, secrets: secrets}
	for _, each := range found {
		name := path.Join(root, each.Path)
		if each.Dir {
			name += "/"
		}
		note, lines := d.contents(each, entries[each.Path])
		notes := slices.DeleteFunc([]string{each.Attributes, note}, func(s string) bool { return s == "" })
		described = append(described, Difference{
			Path: secrets.Mask(name), Action: actions[each.Kind], Note: secrets.Mask(strings.Join(notes, "; ")),
			// A fleet's hosts mostly differ alike.
			Diff: unique.Make(lines).Value(),
		})
	}
	return described
}

type describer struct {
	file    *plan.File
	secrets *secret.Set
	shown   int
}

// contents returns the lines of a diff, or a note in their place.
func (d *describer) contents(found transport.Difference, entry files.Entry) (note, lines string) {
	replaces := found.Kind == transport.Replaced
	sizes := fmt.Sprintf("%d bytes", entry.Size)
	if replaces && found.OldSize >= 0 {
		sizes = fmt.Sprintf("%d -> %d bytes", found.OldSize, entry.Size)
	}
	switch {
	case found.Dir || !replaces && found.Kind != transport.Created:
		return "", ""
	case entry.Link != "":
		return "link to " + entry.Link, ""
	case d.file.Sensitive:
		return "not shown: sensitive", ""
	case replaces && found.Private || d.wouldBePrivate(entry):
		return "not shown: only its owner may read it", ""
	case entry.Size > transport.MaxShownFile || replaces && found.OldSize > transport.MaxShownFile:
		return "too large to show, " + sizes, ""
	case d.shown > maxText || replaces && found.Old == nil && found.OldSize != 0:
		return "not shown, " + sizes, ""
	}
	text, err := read(entry)
	switch {
	case err != nil:
		return "not shown: " + err.Error(), ""
	case d.holdsSecret(text) || d.holdsSecret(found.Old):
		// Masking would leave the secret that stands in its place on the other side.
		return "not shown: sensitive", ""
	case !isText(text) || !isText(found.Old):
		return "binary, " + sizes, ""
	}
	note, lines = hunks(found.Old, text)
	d.shown += len(lines)
	return note, lines
}

func (d *describer) wouldBePrivate(entry files.Entry) bool {
	const readByOthers = 0o044
	if d.file.Mode != nil {
		return *d.file.Mode&readByOthers == 0
	}
	return d.file.PreserveMode && entry.Mode&readByOthers == 0
}

func (d *describer) holdsSecret(text []byte) bool {
	return d.secrets.Mask(string(text)) != string(text)
}

func read(entry files.Entry) ([]byte, error) {
	r, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, transport.MaxShownFile))
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// hunks returns a unified diff without its header.
func hunks(before, after []byte) (note, lines string) {
	const headerLines = 3
	unix := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	if !bytes.Equal(before, after) && bytes.Equal(unix(before), unix(after)) {
		return "only the line endings differ", ""
	}
	all := slices.Collect(strings.Lines(string(diff.Diff("", before, "", after))))
	all = all[min(headerLines, len(all)):]
	if len(all) > maxLines {
		note = fmt.Sprintf("the first %d of %d lines of its diff", maxLines, len(all))
	}
	return note, strings.Join(all[:min(len(all), maxLines)], "")
}

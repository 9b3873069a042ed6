package memory

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// Compare knows no links, modes or owners.
func (h *host) Compare(ctx context.Context, t *transport.Transfer) ([]transport.Difference, error) {
	if err := h.checkRunning(ctx); err != nil {
		return nil, err
	}
	source, err := files.List(t.File)
	if err != nil {
		return nil, transport.Final(err)
	}
	if err := h.settleRoot(t, source); err != nil {
		return nil, transport.Final(err)
	}
	if t.Purge && filepath.Clean(h.resolve(t.Root)) == h.machine.Home(h.user) {
		return nil, transport.Final(errors.New("purge is refused for a home directory"))
	}
	var found []transport.Difference
	for _, entry := range source.Entries {
		if d, differs := compare(entry, filepath.Join(h.resolve(t.Root), entry.Path), t.Sensitive); differs {
			found = append(found, d)
		}
	}
	if t.Purge {
		for _, change := range source.Surplus(list(h.resolve(t.Root))) {
			found = append(found, transport.Difference{Change: change})
		}
	}
	return found, nil
}

func (h *host) settleRoot(t *transport.Transfer, source *files.Source) error {
	if t.Root != "" {
		return nil
	}
	info, missing := os.Stat(h.resolve(t.Destination))
	root, warning, err := files.Layout{
		Name: source.Name, SourceIsDir: source.IsDir(), Contents: source.Contents,
		Destination: t.Destination, DestinationIsDir: missing == nil && info.IsDir(),
	}.Root()
	if warning != "" {
		t.Warn(warning)
	}
	t.Root = root
	return err
}

func compare(entry files.Entry, target string, sensitive bool) (d transport.Difference, differs bool) {
	d.Change = transport.Change{Path: entry.Path, Kind: transport.Created, Dir: entry.Dir}
	info, err := os.Stat(target)
	if err != nil || entry.Dir {
		return d, err != nil
	}
	d.Kind, d.OldSize, d.Private = transport.Replaced, info.Size(), info.Mode()&0o044 == 0
	old, _ := os.ReadFile(target)
	if !d.Private && !sensitive && d.OldSize <= transport.MaxShownFile {
		d.Old = old
	}
	return d, !bytes.Equal(old, contents(entry))
}

func contents(entry files.Entry) []byte {
	r, err := entry.Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	data, _ := io.ReadAll(r)
	return data
}

func list(root string) (found []files.Found) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != "." {
			found = append(found, files.Found{Path: name, Dir: entry.IsDir()})
		}
		return nil
	})
	return found
}

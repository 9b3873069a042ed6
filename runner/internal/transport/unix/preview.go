package unix

import (
	"context"
	"fmt"
	"strings"

	"tfprov/runner/internal/shell"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// kernelFileSize is the most that is fetched of a setting in /proc or /sys, whose size ls does not know.
const kernelFileSize = 4096

func (h *host) Compare(ctx context.Context, t *transport.Transfer) ([]transport.Difference, error) {
	source, err := files.List(t.File)
	if err != nil {
		return nil, transport.Final(err)
	}
	if err := h.needDir(ctx); err != nil {
		return nil, err
	}
	s, err := h.survey(ctx, t, source)
	if err != nil {
		return nil, err
	}
	var differences []transport.Difference
	var wanted fetches
	for _, it := range s.items {
		change, changes := s.change(it)
		if !changes {
			continue
		}
		difference := s.describe(it, change)
		if change.Kind == transport.Replaced && it.found.isFile() && !difference.Private && !t.Sensitive {
			wanted.add(it, len(differences))
		}
		differences = append(differences, difference)
	}
	for _, change := range s.surplus {
		differences = append(differences, transport.Difference{Change: change, OldSize: -1})
	}
	if err := h.fetch(ctx, wanted.list, t.Sudo, differences); err != nil {
		return nil, err
	}
	return differences, nil
}

// describe fills in all of a difference but the old contents.
func (s *survey) describe(it *item, change transport.Change) transport.Difference {
	d := transport.Difference{Change: change, OldSize: -1}
	if it.same || it.isFile() && it.found.isFile() {
		d.Attributes = s.wanted.lacking(it).describe(it.old)
	}
	if change.Kind != transport.Replaced || it.found == bareLink {
		return d
	}
	d.Private = !it.old.isKnown() || it.old.mode&0o044 == 0
	if !isKernelFile(it.target) {
		d.OldSize = it.old.size
	}
	return d
}

func isKernelFile(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
}

// fetch asks for the old contents of one difference.
type fetch struct {
	target     string
	difference int
	// size is the most that is taken. A file that has grown beyond it is not shown.
	size int64
}

// fetches keeps within the limits of what is shown.
type fetches struct {
	list  []fetch
	total int64
}

func (f *fetches) add(it *item, difference int) {
	size := it.old.size
	if isKernelFile(it.target) {
		size = kernelFileSize
	}
	if size <= transport.MaxShownFile && f.total+size <= transport.MaxShownTotal {
		f.list = append(f.list, fetch{target: it.target, difference: difference, size: size})
		f.total += size
	}
}

func (h *host) fetch(ctx context.Context, wanted []fetch, sudo bool, differences []transport.Difference) error {
	if len(wanted) == 0 {
		return nil
	}
	var body strings.Builder
	body.WriteString(previewProgram)
	for _, f := range wanted {
		fmt.Fprintf(&body, "tp_fetch %s %d\n", shell.Path(f.target), f.size+1)
	}
	r, err := h.job(ctx, &task{body: body.String(), sudo: sudo})
	if err != nil {
		return err
	}
	// Each file gives two parts: its bytes, and how the read ended.
	for i, f := range wanted[:min(len(wanted), len(r.parts)/2)] {
		old, status := r.parts[2*i].data, r.parts[2*i+1].word(1)
		if status == "0" && int64(len(old)) <= f.size {
			d := &differences[f.difference]
			d.Old, d.OldSize = append([]byte{}, old...), int64(len(old))
		}
	}
	return nil
}

package unix

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tfprov/runner/internal/shell"
)

var hashLine = regexp.MustCompile(`(?m)^\\?([0-9a-f]{64})\b`)

// compare marks the files that the host already has. Both sides hash at once.
func (h *host) compare(ctx context.Context, s *survey, sudo bool) error {
	var candidates []*item
	for _, it := range s.items {
		if (it.found == regular || it.found == linked) && it.old.size == it.Size {
			candidates = append(candidates, it)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	local := make(map[*item]string, len(candidates))
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(func() {
		for _, it := range candidates {
			// A file that cannot be read matches nothing, and sending it says why.
			local[it], _ = it.Hash(ctx)
		}
	})

	groups := slices.Collect(slices.Chunk(candidates, listLength))
	var body strings.Builder
	body.WriteString(surveyProgram)
	for _, group := range groups {
		var size int64
		var paths []string
		for _, it := range group {
			size += it.Size
			paths = append(paths, shell.Path(it.target))
		}
		body.WriteString("tp_hash '" + flag(size > 8<<20) + "' " + strings.Join(paths, " ") + "\n")
	}
	r, err := h.job(ctx, &task{body: body.String(), sudo: sudo})
	if err != nil {
		cancel()
		return err
	}
	hashing.Wait()
	for i, p := range r.parts[:min(len(r.parts), len(groups))] {
		if remote := hashLine.FindAllSubmatch(p.data, -1); len(remote) == len(groups[i]) {
			for j, it := range groups[i] {
				it.same = local[it] == string(remote[j][1])
			}
		}
	}
	return nil
}

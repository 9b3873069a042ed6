package windows

import (
	"cmp"
	"context"
	"crypto/rand"
	"strconv"
	"strings"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// A receipt is what is known of a command that wrote to the host.
type receipt struct {
	// handled counts the entries and removals that the host got through, and
	// outcomes says what became of each, if the request asked for that.
	handled  int
	outcomes []string
	// lost is set if the host did not tell. It then had, at most, whole entries or the complete input.
	lost, complete bool
	whole          int
	// staged and digest describe a candidate.
	staged, digest string
}

// transmit runs a routine that goes through Invoke-Upload, with entries as its input.
func (h *host) transmit(ctx context.Context, u *upload, r routine, req *request, entries []files.Entry) (receipt, error) {
	job, err := h.newJob(ctx)
	if err != nil {
		return receipt{}, err
	}
	stream := newUploadStream(entries, u.Progress)
	defer stream.close()
	c, err := h.call(ctx, r, req.add("job", job), stream)
	if err != nil {
		return receipt{}, err
	}
	defer c.close()
	got := receipt{lost: true, complete: stream.complete, whole: stream.whole}
	last, err := c.until(ctx, "done", func(f frame) {
		u.settle(f)
		got.take(f)
	})
	if last.kind != "" {
		// A host that turns a request down has not begun it.
		got.lost = false
	}
	if stream.err != nil {
		return got, transport.Final(stream.err)
	}
	return got, cmp.Or(u.refusal, err)
}

func (r *receipt) take(f frame) {
	switch f.kind {
	case "handled":
		r.handled, _ = strconv.Atoi(f.value(0))
		r.outcomes, r.lost = strings.Fields(f.value(1)), false
	case "staged":
		r.staged, r.digest = f.value(0), f.value(1)
	}
}

// newJob returns a folder on the host that no other job has.
func (h *host) newJob(ctx context.Context) (string, error) {
	folder, err := h.folder(ctx)
	return folder + `\` + rand.Text(), err
}

package windows

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"strconv"

	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

// findings are the host's answer to a survey.
type findings struct {
	// have holds the entries that are there, by path.
	have map[string]existing
	// strays and unlisted are for purge. The second has the reason for each folder that could not be read.
	strays   []files.Found
	unlisted map[string]string
}

type existing struct {
	size int64
	// digest is empty unless the size is the source's and the file can be read.
	digest string
}

func (found *findings) take(f frame) {
	switch f.kind {
	case "have":
		size, _ := strconv.ParseInt(f.value(1), 10, 64)
		found.have[f.value(0)] = existing{size, f.value(2)}
	case "stray":
		found.strays = append(found.strays, files.Found{Path: f.value(0), Dir: f.flag(1)})
	case "unlisted":
		found.unlisted[f.value(0)] = f.value(1)
	}
}

// survey settles the place, and finds in one command what there is to do.
func (h *host) survey(ctx context.Context, u *upload, r routine) (*work, error) {
	if u.Purge {
		r = r.with("purge")
	}
	// Hashing large files takes as long as it takes, so askTimeout does not apply.
	c, err := h.call(ctx, r, u.surveyRequest(), nil)
	if err != nil {
		return nil, err
	}
	defer c.close()
	found := &findings{have: map[string]existing{}, unlisted: map[string]string{}}
	_, err = c.until(ctx, "done", func(f frame) {
		u.settle(f)
		found.take(f)
	})
	if err != nil || u.refusal != nil {
		return nil, errors.Join(err, u.refusal)
	}
	return u.compare(ctx, found)
}

func (u *upload) surveyRequest() *request {
	var names, sizes []string
	for _, e := range u.source.Entries {
		size := e.Size
		if e.Dir {
			size = -1
		}
		names = append(names, e.Path)
		sizes = append(sizes, strconv.FormatInt(size, 10))
	}
	req := u.request().add("names", names...).add("sizes", sizes...)
	if u.Purge {
		req.add("purge").add("excluded", plainPatterns(u.Exclude)...)
	}
	return req
}

func (u *upload) compare(ctx context.Context, found *findings) (*work, error) {
	w := &work{surveyed: true}
	for _, e := range u.source.Entries {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		old, exists := found.have[e.Path]
		switch {
		case !exists:
			w.add(e, transport.Created, -1)
		case e.Dir:
		case old.digest == "" || old.digest != digest(e):
			w.add(e, transport.Replaced, old.size)
		}
	}
	removals, err := u.surplus(found)
	if err != nil {
		return nil, transport.Final(err)
	}
	for _, removal := range removals {
		w.differences = append(w.differences, transport.Difference{Change: removal, OldSize: -1})
	}
	return w, nil
}

// digest is empty for a file that cannot be read; sending it will say why.
func digest(e files.Entry) string {
	r, err := e.Open()
	if err != nil {
		return ""
	}
	defer r.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(hash.Sum(nil))
}

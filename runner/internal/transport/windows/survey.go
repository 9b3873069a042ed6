package windows

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strconv"

	"tfprov/runner/internal/transport/files"
)

// survey settles the place, and returns the entries that the host lacks.
func (h *host) survey(ctx context.Context, u *upload) ([]files.Entry, error) {
	var listed []string
	for _, e := range u.source.Entries {
		if !e.Dir {
			listed = append(listed, e.Path, strconv.FormatInt(e.Size, 10))
		}
	}
	// Hashing large files takes as long as it takes, so askTimeout does not apply.
	c, err := h.call(ctx, sendSurvey, u.request().add("files", listed...), nil)
	if err != nil {
		return nil, err
	}
	defer c.close()
	have := map[string]string{}
	_, err = c.until(ctx, "done", func(f frame) {
		if u.settle(f); f.kind == "have" {
			have[f.value(0)] = f.value(1)
		}
	})
	if err = errors.Join(err, u.refusal); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(u.source.Entries), func(e files.Entry) bool {
		return ctx.Err() == nil && have[e.Path] != "" && have[e.Path] == digest(e)
	}), nil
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

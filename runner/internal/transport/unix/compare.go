package unix

import (
	"context"
	"regexp"
	"sync"
)

var hashLine = regexp.MustCompile(`(?m)^\\?([0-9a-f]{64})\b`)

// parseHashes returns the hashes that tp_hash has printed.
func parseHashes(text []byte) (hashes []string) {
	for _, match := range hashLine.FindAllSubmatch(text, -1) {
		hashes = append(hashes, string(match[1]))
	}
	return hashes
}

// comparison hashes the source while the host is surveyed, so it starts before
// it knows which files matter.
type comparison struct {
	files   []*localHash
	hashing sync.WaitGroup
}

type localHash struct {
	item    *item
	ctx     context.Context
	abandon context.CancelFunc
	hash    string
}

func startComparison(ctx context.Context, items []*item) *comparison {
	c := &comparison{}
	for _, it := range items {
		if it.isFile() {
			file := &localHash{item: it}
			file.ctx, file.abandon = context.WithCancel(ctx)
			c.files = append(c.files, file)
		}
	}
	c.hashing.Go(func() {
		for _, file := range c.files {
			if file.ctx.Err() == nil {
				// A file that cannot be read matches nothing, and sending it says why.
				file.hash, _ = file.item.Hash(file.ctx)
			}
		}
	})
	return c
}

// loneHash returns the hash of a source that is one small file, or "".
func (c *comparison) loneHash() string {
	if len(c.files) != 1 || c.files[0].item.Path != "." || c.files[0].item.Size > batchBytes {
		return ""
	}
	c.hashing.Wait()
	return c.files[0].hash
}

// finish marks the files that the host already has.
func (c *comparison) finish() {
	for _, file := range c.files {
		if file.item.oldHash == "" {
			file.abandon()
		}
	}
	c.hashing.Wait()
	for _, file := range c.files {
		file.item.same = file.hash != "" && file.hash == file.item.oldHash
	}
}

func (c *comparison) close() {
	for _, file := range c.files {
		file.abandon()
	}
	c.hashing.Wait()
}

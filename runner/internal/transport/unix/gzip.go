package unix

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// window is what OpenSSH takes in one round trip. Less gains nothing from gzip.
	window = 2 << 20
	// farLink is the round trip from which a window takes longer to cross than to compress.
	farLink = 30 * time.Millisecond
	// gzipPiece is how much is compressed at a time, and to see whether that pays.
	gzipPiece = 64 << 10
)

// compressors has a place for each core. Any more uploads would wait for the
// processor in place of the link, so they go as they are.
var compressors = make(chan struct{}, runtime.GOMAXPROCS(0))

// isWindowBound reports whether the link's window would hold up the sending of files.
func isWindowBound(files []*item, roundTrip time.Duration) bool {
	var size int64
	for _, it := range files {
		size += it.Size
	}
	return size > window && roundTrip >= farLink
}

// shrinks reports whether the largest of the files loses a quarter or more, going by its middle.
func shrinks(files []*item) bool {
	largest := slices.MaxFunc(files, func(a, b *item) int { return cmp.Compare(a.Size, b.Size) })
	// A file that cannot be read gives no sample, and sending it says why.
	sample, _ := largest.Sample(gzipPiece)
	packed, _ := io.Copy(io.Discard, newCompressor(bytes.NewReader(sample)))
	return packed <= int64(len(sample))*3/4
}

// claimCompressor takes a place in compressors, if one is free and the files shrink.
func claimCompressor(files []*item) bool {
	select {
	case compressors <- struct{}{}:
	default:
		return false
	}
	if !shrinks(files) {
		releaseCompressor()
		return false
	}
	return true
}

func releaseCompressor() { <-compressors }

// compressor reads as the gzip of its source. If the source fails, so does the
// compressor, and the gzip has no end.
type compressor struct {
	mu     sync.Mutex
	source io.Reader
	writer *gzip.Writer
	piece  []byte
	unread bytes.Buffer
	// err is what follows unread.
	err error
}

func newCompressor(source io.Reader) *compressor {
	c := &compressor{source: source, piece: make([]byte, gzipPiece)}
	// Only a level that does not exist is an error.
	c.writer, _ = gzip.NewWriterLevel(&c.unread, gzip.BestSpeed)
	return c
}

func (c *compressor) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.unread.Len() == 0 && c.err == nil {
		c.err = c.compressPiece()
	}
	if c.unread.Len() == 0 {
		return 0, c.err
	}
	return c.unread.Read(p)
}

// stop waits for a read in progress, and leaves the source alone from then on.
func (c *compressor) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, io.ErrClosedPipe)
}

func (c *compressor) compressPiece() error {
	n, readErr := c.source.Read(c.piece)
	if _, err := c.writer.Write(c.piece[:n]); err != nil {
		return err
	}
	if errors.Is(readErr, io.EOF) {
		return cmp.Or(c.writer.Close(), io.EOF)
	}
	return readErr
}

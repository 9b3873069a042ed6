package unix

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"runtime"
	"slices"
	"time"
)

const (
	// window is what OpenSSH takes in one round trip. Less gains nothing from gzip.
	window = 2 << 20
	// farLink is the round trip from which a window takes longer to cross than to compress.
	farLink = 30 * time.Millisecond
	// sampleSize is how much is compressed to see whether that pays.
	sampleSize = 64 << 10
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
	sample, _ := largest.Sample(sampleSize)
	var packed bytes.Buffer
	err := compress(&packed, bytes.NewReader(sample))
	return err == nil && packed.Len() <= len(sample)*3/4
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

// compress writes the gzip of source. If the source fails, the gzip has no end.
func compress(w io.Writer, source io.Reader) error {
	writer, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if _, err := io.Copy(writer, source); err != nil {
		return err
	}
	return writer.Close()
}

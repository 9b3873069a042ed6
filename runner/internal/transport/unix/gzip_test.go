package unix

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport/files"
)

func sized(sizes ...int64) (items []*item) {
	for _, size := range sizes {
		items = append(items, &item{Entry: files.Entry{Size: size}})
	}
	return items
}

func TestOnlyMuchDataOnAFarLinkIsWindowBound(t *testing.T) {
	for name, c := range map[string]struct {
		files     []*item
		roundTrip time.Duration
		want      bool
	}{
		"far":        {sized(3 << 20), 40 * time.Millisecond, true},
		"many files": {sized(1<<20, 1<<20, 1<<20), 40 * time.Millisecond, true},
		"near":       {sized(1 << 30), time.Millisecond, false},
		"one window": {sized(2 << 20), time.Second, false},
		"no file":    {nil, time.Second, false},
	} {
		if got := isWindowBound(c.files, c.roundTrip); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestNoMoreCompressorsThanCores(t *testing.T) {
	source, err := files.List(&plan.File{Content: strings.Repeat("text ", 1000)})
	if err != nil {
		t.Fatal(err)
	}
	claimed := 0
	for range cap(compressors) + 1 {
		if claimCompressor(newItems(source)) {
			claimed++
			t.Cleanup(releaseCompressor)
		}
	}
	if claimed != cap(compressors) {
		t.Errorf("%d uploads may compress, want %d", claimed, cap(compressors))
	}
}

func TestASourceThatFailsLeavesTheGzipUnfinished(t *testing.T) {
	source := io.MultiReader(strings.NewReader(strings.Repeat("text ", 100_000)), iotest.ErrReader(files.ErrChanged))
	var packed bytes.Buffer
	if err := compress(&packed, source); !errors.Is(err, files.ErrChanged) {
		t.Errorf("got %v, want the source's error", err)
	}
	unpacked, err := gzip.NewReader(&packed)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(unpacked); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("unpacking gave %v, want an unexpected end", err)
	}
}

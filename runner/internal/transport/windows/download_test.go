package windows

import (
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"testing"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
	"tfprov/runner/internal/transport/files"
)

func TestDownloadDistrustsTheHost(t *testing.T) {
	digest := sha256.Sum256([]byte("text"))
	data, end := frame{"data", []string{"text"}}, frame{"end", []string{string(digest[:])}}
	file := func(name string) frame { return frame{"file", []string{name}} }
	for name, frames := range map[string][]frame{
		"a name outside":          {file("../escaped"), data, end, {kind: "done"}},
		"a directory outside":     {{"dir", []string{"../escaped"}}, {kind: "done"}},
		"a wrong digest":          {file("a"), data, data, end, {kind: "done"}},
		"a link that ends in EOF": {file("a"), data},
	} {
		outer := t.TempDir()
		transfer := &transport.Transfer{File: &plan.File{Destination: filepath.Join(outer, "inner")}}
		sink, err := files.NewSink(transfer, "source", true, true)
		if err != nil {
			t.Fatal(err)
		}
		d := &download{Transfer: transfer, hash: sha256.New(), next: func() (f frame, err error) {
			if len(frames) == 0 {
				return f, io.EOF
			}
			f, frames = frames[0], frames[1:]
			return f, nil
		}}
		err = d.store(sink)
		sink.Close()
		inside, _ := os.ReadDir(transfer.Destination)
		beside, _ := os.ReadDir(outer)
		if err == nil || len(inside) != 0 || len(beside) != 1 {
			t.Errorf("%s: got %v, with %v inside and %v beside", name, err, inside, beside)
		}
	}
}

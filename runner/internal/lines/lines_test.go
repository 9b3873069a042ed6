package lines_test

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"tfprov/hclspec/secret"
	"tfprov/runner/internal/lines"
)

// recorder is a Writer with the lines that it has emitted.
type recorder struct {
	*lines.Writer
	t   *testing.T
	got []string
}

func record(t *testing.T, secrets ...string) *recorder {
	set := new(secret.Set)
	for _, value := range secrets {
		set.Add(value)
	}
	r := &recorder{t: t}
	r.Writer = lines.New(set, func(line string) { r.got = append(r.got, line) })
	return r
}

func (r *recorder) write(text string) {
	r.t.Helper()
	if _, err := io.WriteString(r.Writer, text); err != nil {
		r.t.Error(err)
	}
}

func (r *recorder) close() {
	r.t.Helper()
	if err := r.Close(); err != nil {
		r.t.Error(err)
	}
}

func (r *recorder) want(want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.got); diff != "" {
		r.t.Errorf("lines (-want +got):\n%s", diff)
	}
	r.got = nil
}

func TestSplitsAsTerraformDoes(t *testing.T) {
	const text = "one \r\n\n \t\n  two\r10%\r20%\nkey: hunter2\nlast"
	for size := 1; size <= len(text); size++ {
		synctest.Test(t, func(t *testing.T) {
			r := record(t, "hunter2")
			for piece := range slices.Chunk([]byte(text), size) {
				r.write(string(piece))
			}
			r.close()
			r.want("one", "  two", "10%", "20%", "key: (sensitive value)", "last")
		})
	}
}

func TestUnfinishedLineIsShownAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, "hunter2")
		after := func(d time.Duration, want ...string) {
			time.Sleep(d)
			synctest.Wait()
			r.want(want...)
			r.write("") // orders this goroutine's use of got before the timer's
		}
		r.write("Working")
		after(900 * time.Millisecond)
		r.write("... hunt")
		after(900 * time.Millisecond)
		after(time.Minute, "Working...")
		r.write("er2 caf\xc3")
		after(time.Minute, "(sensitive value) caf")
		r.write("\xa9")
		r.close()
		time.Sleep(time.Minute)
		r.want("é")
	})
}

func TestEndlessLineComesInPieces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := strings.Repeat("€", 100_000)
		r := record(t)
		r.write(text)
		r.close()
		for _, piece := range r.got {
			if len(piece) > 64<<10 || !utf8.ValidString(piece) {
				t.Errorf("a piece of %d bytes is too long or cuts a character", len(piece))
			}
		}
		if strings.Join(r.got, "") != text {
			t.Error("the pieces do not add up to the line")
		}
	})
}

func TestLast(t *testing.T) {
	r := record(t)
	for i := range 25 {
		r.write(strconv.Itoa(i) + "\n")
		if diff := cmp.Diff(r.got[max(i-9, 0):], r.Last()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestConcurrentWritesThenClose(t *testing.T) {
	r := record(t)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { r.write("line\n"); r.Last() })
	}
	group.Wait()
	r.close()
	r.close()
	if _, err := r.Write([]byte("late\n")); err == nil {
		t.Error("Write after Close succeeded")
	}
	r.want(slices.Repeat([]string{"line"}, 20)...)
}

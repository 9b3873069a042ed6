package secret_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/secret"
)

func setOf(values ...string) *secret.Set {
	set := new(secret.Set)
	for _, value := range values {
		set.AddCredential(value)
	}
	return set
}

// brief writes the placeholder as "#".
func brief(text string) string { return strings.ReplaceAll(text, secret.Placeholder, "#") }

func stream(tb testing.TB, set *secret.Set, pieces ...[]byte) string {
	tb.Helper()
	var out strings.Builder
	w := set.NewWriter(&out)
	for _, piece := range pieces {
		if n, err := w.Write(piece); n != len(piece) || err != nil {
			tb.Fatalf("Write = %d, %v", n, err)
		}
	}
	if err := w.Close(); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestMask(t *testing.T) {
	const document = "{\n  \"token\": \"abc123\",\n  \"list\": [[\n  ]]],\n}\n"
	long := strings.Repeat("0123456789abcdefghijk", 100)
	for _, tc := range []struct {
		name       string
		values     []string
		text, want string
	}{
		{"no secrets", nil, "plain", "plain"},
		{"inside a word", []string{"hunter2"}, "xhunter2y hunter", "x#y hunter"},
		{"side by side", []string{"abcd"}, "abcdabcd", "##"},
		{"overlapping", []string{"abcdef", "defghi"}, "<abcdefghi>", "<#>"},
		{"overlapping itself", []string{"abab"}, "ababab.", "#."},
		{"nested", []string{"bcde", "abcdefg"}, "abcdef abcdefg", "a#f #"},
		{"final newline lost", []string{"hunter2\n"}, "[hunter2]", "[#]"},
		{"whole document", []string{document}, document, "#\n"},
		{"through a PTY", []string{"ab\ncd\nef"}, "ab\r\ncd\r\nef\r\n", "#\r\n"},
		{"CRLF lost", []string{"ab\r\ncd"}, "ab\ncd", "#"},
		{"one trimmed line", []string{document}, `> "token": "abc123",`, "> #"},
		{"trivial lines", []string{document}, "} ]]], {.", "} ]]], {."},
		{"shell trace", []string{"it's mine"}, `+ echo 'it'\''s mine'`, "+ echo '#'"},
		{"Python's JSON", []string{"clé😀"}, `"cl\u00e9\ud83d\ude00"`, `"#"`},
		{"long value", []string{long}, "<" + long + ">", "<#>"},
		{"short credential", []string{"pw"}, "pw pwd upw pass=pw\npw", "# pwd upw pass=#\n#"},
		{"short punctuation", []string{"!?"}, "a!?b", "a#b"},
		{"masked twice", []string{"value"}, secret.Placeholder + " value", "# #"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := setOf(tc.values...)
			if got := brief(set.Mask(tc.text)); got != tc.want {
				t.Errorf("Mask = %q, want %q", got, tc.want)
			}
			if got := brief(stream(t, set, slices.Collect(slices.Chunk([]byte(tc.text), 1))...)); got != tc.want {
				t.Errorf("byte by byte = %q, want %q", got, tc.want)
			}
		})
	}
}

func TestQuotedSpellings(t *testing.T) {
	for _, value := range []string{`a"b\c`, "<a&b>", "${a}%{b}", "a\tb\x01\x7fé\u2028z", "a\nb\nc"} {
		encoded, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		hcl := hclwrite.TokensForValue(cty.StringVal(value)).Bytes()
		for _, text := range []string{fmt.Sprintf("%q", value), string(encoded), string(hcl)} {
			if got := brief(setOf(value).Mask(text)); got != `"#"` {
				t.Errorf("Mask(%s) = %s", text, got)
			}
		}
	}
}

func TestShortValuesAreNotMaskable(t *testing.T) {
	var set secret.Set
	for value, want := range map[string]bool{"": true, "abc": false, "abc\n": false, "wxyz": true} {
		if got := set.Add(value); got != want {
			t.Errorf("Add(%q) = %v, want %v", value, got, want)
		}
	}
	if got := brief(set.Mask("abc wxyz")); got != "abc #" {
		t.Errorf("Mask = %q", got)
	}
}

func TestWriterHoldsBackOnlyAPossibleSecret(t *testing.T) {
	var out strings.Builder
	set := new(secret.Set)
	w := set.NewWriter(&out)
	write := func(text, want string) {
		t.Helper()
		out.Reset()
		if _, err := io.WriteString(w, text); err != nil || brief(out.String()) != want {
			t.Errorf("writing %q gave %q, %v; want %q", text, out.String(), err, want)
		}
	}
	write("hunt", "hunt")
	set.Add("hunter2")
	write("Password: ", "Password: ")
	write("a hunt", "a ")
	write("er2", "#")
	write(" hun", " ")
	write("gry", "hungry")
}

func TestWriterKeepsUpWithAnEndlessNearMatch(t *testing.T) {
	var out bytes.Buffer
	w := setOf(strings.Repeat("a", 200) + "b").NewWriter(&out)
	if _, err := w.Write(bytes.Repeat([]byte("a"), 1<<18)); err != nil {
		t.Fatal(err)
	}
	if held := 1<<18 - out.Len(); held != 200 {
		t.Errorf("%d bytes held back, want 200", held)
	}
}

// hide is the definition of masking: each run of overlapping occurrences
// becomes one placeholder.
func hide(values []string, text string) string {
	var out strings.Builder
	end := 0
	for i := range len(text) {
		covered := i < end
		for _, value := range values {
			if strings.HasPrefix(text[i:], value) {
				end = max(end, i+len(value))
			}
		}
		if i >= end {
			out.WriteByte(text[i])
		} else if !covered {
			out.WriteString(secret.Placeholder)
		}
	}
	return out.String()
}

func TestNoSplitRevealsASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "xyz"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 3000 {
		var values []string
		var text string
		for range 1 + random.IntN(5) {
			value := word(4 + random.IntN(6))
			values = append(values, value)
			text += word(random.IntN(8)) + value[:random.IntN(len(value))] + value
		}
		var pieces [][]byte
		for rest := []byte(text); len(rest) > 0; {
			n := random.IntN(min(len(rest), 12) + 1)
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		if got, want := stream(t, setOf(values...), pieces...), hide(values, text); got != want {
			t.Fatalf("secrets %q, writes %q: got %q, want %q", values, pieces, got, want)
		}
	}
}

func FuzzWriter(f *testing.F) {
	f.Add("hunter2", "pw", "a hunt", "er2 pw", uint8(3))
	f.Add("one line\r\n\"two\"", "line", "one", "\xff", uint8(1))
	f.Fuzz(func(t *testing.T, first, second, before, after string, size uint8) {
		set := setOf(first, second)
		text := before + first + after + second
		got := stream(t, set, slices.Collect(slices.Chunk([]byte(text), int(size)+1))...)
		if want := set.Mask(text); got != want {
			t.Fatalf("streamed %q, but Mask gives %q", got, want)
		}
		for visible := range strings.SplitSeq(got, secret.Placeholder) {
			if value := strings.TrimSpace(first); len(value) >= 4 && strings.Contains(visible, value) {
				t.Fatalf("%q shows %q", got, value)
			}
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	var set secret.Set
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			value := fmt.Sprintf("password-%02d", i)
			set.Add(value)
			if got := brief(set.Mask("<" + value + ">")); got != "<#>" {
				t.Errorf("Mask = %q", got)
			}
		})
	}
	group.Wait()
}

func fleetSecrets(hosts int) []string {
	random := rand.New(rand.NewPCG(3, 4))
	var values []string
	for host := range hosts {
		key := "-----BEGIN PRIVATE KEY-----\n"
		for range 26 {
			for range 5 {
				key += fmt.Sprintf("%013s", strconv.FormatUint(random.Uint64()>>2, 36))[1:]
			}
			key += "\n"
		}
		values = append(values, fmt.Sprintf("password-%04d", host), key+"-----END PRIVATE KEY-----\n")
	}
	return values
}

func BenchmarkWriter(b *testing.B) {
	text := bytes.Repeat([]byte("Unpacking libssl3:amd64 (3.0.11-1~deb12u2) over (3.0.9-1) with no password ...\r\n"), 400)
	for _, hosts := range []int{0, 1, 1000} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			w := setOf(fleetSecrets(hosts)...).NewWriter(io.Discard)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := w.Write(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkAddFleet(b *testing.B) {
	values := fleetSecrets(1000)
	for b.Loop() {
		setOf(values...)
	}
}

func BenchmarkAddAgain(b *testing.B) {
	key := fleetSecrets(1)[1]
	set := setOf(key)
	for b.Loop() {
		set.Add(key)
	}
}

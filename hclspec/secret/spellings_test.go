package secret_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tfprov/fixtures/tier"
	"tfprov/hclspec/secret"
)

// traces are in every secret of these tests, and in nothing else that they print.
var traces = []string{"Zq7", "Wm9", "Kx4"}

// wantHidden checks text whole, and in writes of the given size.
func wantHidden(t *testing.T, value, text string, size int) {
	t.Helper()
	set := setOf(value)
	got := set.Mask(text)
	bare := strings.NewReplacer(colorOn, "", colorOff, "").Replace(got)
	shows := slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(bare, trace) })
	if shows || !strings.Contains(got, secret.Placeholder) {
		t.Fatalf("secret %q\nprinted as %q\nshows as %q", value, text, brief(got))
	}
	if streamed := stream(t, set, slices.Collect(slices.Chunk([]byte(text), size))...); streamed != got {
		t.Fatalf("secret %q in writes of %d gives %q, but whole %q", value, size, brief(streamed), brief(got))
	}
}

const colorOn, colorOff = "\x1b[01;31m\x1b[K", "\x1b[m\x1b[K"

func awkwardSecrets() []string {
	return []string{
		"Zq7$k!Wm9xT",
		"Zq7'kWm9xT",
		"'$Zq7\"`^%&<Wm9>  ;|(*?~#{Kx4}[,=]\\",
		"Zq7\\nWm9\\\\'\\047Kx4''",
		"éZq7’\u07ca\u0727Wm9😀\u00a0Ü\u200bKx4",
		"Zq7\t\x01f\x1c\x7fWm9\x1bKx4",
		"Zq7'a\nWm9$b\n\nc\nKx4\\d",
		strings.Repeat("Zq7-1é'Wm9_2Kx4.", 25),
	}
}

func TestRealProgramsPrintNoSecret(t *testing.T) {
	const posix = `set; export -p; echo $S; (set -x; : "$S"; X=$S) 2>&1; `
	for program, arguments := range map[string][]string{
		"dash":    {"-c", posix + `echo "$S"; set | grep --color=always .; mkdir "/dev/null/$S"; ls "/$S"`},
		"bash":    {"-c", posix + `declare -p S; printf '%q\n' "$S" "${S@Q}"; echo "${S@Q} ${S@A}"; export -p | grep --color=always .`},
		"zsh":     {"-c", posix + `typeset -p S; printf '%q\n' "$S"; print -r -- ${(q)S} ${(qq)S} ${(qqq)S} ${(qqqq)S} ${(q+)S}`},
		"ksh93":   {"-c", posix + `typeset -p S; printf '%q\n' "$S"`},
		"mksh":    {"-c", posix + `typeset -p S; print -r -- "${S@Q}"`},
		"busybox": {"sh", "-c", posix},
		"fish":    {"-c", `set; set -L; set -S S; string escape -- $S`},
		"tcsh":    {"-f", "-c", `setenv; set X=$S:q; set; set echo; true $S:q`},
		"jq":      {"-n", "-C", `env.S | ., @sh, @json, @uri, @html, (@json | @json)`},
		"pwsh": {"-NoProfile", "-Command", `$g = [Management.Automation.Language.CodeGeneration]; $env:S | ConvertTo-Json -EscapeHandling EscapeNonAscii
			$g::EscapeSingleQuotedStringContent($env:S); $env:S -replace '["$` + "`]', '`$0'" + `; if ($env:S -cmatch '^[^\0-\x1f]*$') { gi env:S; gi env:S | fl }`},
	} {
		t.Run(program, func(t *testing.T) {
			path := tier.Program(t, cmp.Or(map[string]string{"jq": "jq", "pwsh": "pwsh"}[program], "shells"), program)
			locales := []string{"C.UTF-8", "C"}
			if program == "pwsh" {
				locales = locales[:1]
			}
			for _, locale := range locales {
				for _, value := range awkwardSecrets() {
					cmd := exec.CommandContext(t.Context(), path, arguments...)
					cmd.Env = []string{"S=" + value, "LC_ALL=" + locale, "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
					printed, _ := cmd.CombinedOutput() // Some print it in an error.
					wantHidden(t, value, string(printed), 7)
					wantHidden(t, value, strings.ReplaceAll(string(printed), "\n", "\r\n"), 100)
				}
			}
		})
	}
}

// quotings are the ways to write a text that can be put inside one another.
var quotings = []func(string) string{
	strconv.Quote,
	strconv.QuoteToASCII,
	func(s string) string { encoded, _ := json.Marshal(s); return string(encoded) },
	strings.NewReplacer("'", `'\''`).Replace,
	strings.NewReplacer("'", `'"'"'`).Replace,
	strings.NewReplacer("'", "''", "’", "’’").Replace,
	strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`").Replace,
}

// lastQuotings cannot be told from text once they are quoted again.
var lastQuotings = []func(string) string{
	func(s string) string { return s },
	url.PathEscape,
	html.EscapeString,
	strings.NewReplacer(`"`, "`\"", "$", "`$", "`", "``", "\n", "`n", "\t", "`t", "é", "`u{e9}").Replace,
	func(s string) string { return eachByte(s, `\%03o`) },
	func(s string) string { return eachByte(s, `\x%02X`) },
}

func eachByte(text, format string) string {
	var out []byte
	for _, b := range []byte(text) {
		out = fmt.Appendf(out, format, b)
	}
	return string(out)
}

func TestNoQuotingOrColorRevealsASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	characters := []rune("'\"\\$`^%&;! \t\n\x01ntxu0147[{.é’😀")
	for round := range 3000 {
		length := 1 + random.IntN(4)
		if round%100 == 0 {
			length = 100
		}
		value := "Zq7"
		for range length {
			for range 1 + random.IntN(4) {
				value += string(characters[random.IntN(len(characters))])
			}
			value += traces[random.IntN(len(traces))]
		}
		text := value
		for range random.IntN(3) {
			text = quotings[random.IntN(len(quotings))](text)
		}
		if text == value {
			text = lastQuotings[random.IntN(len(lastQuotings))](text)
		}
		var colored strings.Builder
		for _, r := range text {
			colored.WriteString([]string{colorOn, colorOff, "", "", "", "", ""}[random.IntN(7)] + string(r))
		}
		wantHidden(t, value, "<"+text+">", 1+random.IntN(20))
		wantHidden(t, value, "<"+colored.String()+">", 1+random.IntN(200))
	}
}

func TestOnlyTheSecretIsMasked(t *testing.T) {
	for _, tc := range []struct{ value, text, want string }{
		{"password'", "password: 'x'", "password: 'x'"},
		{"$password", "password $password", "password #"},
		{`a"b"c"d`, "abcd", "abcd"},
		{"abcd", "a b c d, a-b-c-d, ab\ncd, ab\rcd, abc...", "a b c d, a-b-c-d, ab\ncd, ab\rcd, abc..."},
		{"https://example.test/token", "https://example.test/ is up", "https://example.test/ is up"},
		{"newton12", `CORP\newton12 "newton12"`, `CORP\# "#"`},
		{`CORP\carl`, "CORP", "CORP"},
		{"hunter2", colorOn + "hun" + colorOff + "ter2" + colorOff + ".", colorOn + "#" + colorOff + "."},
		{"hunter2", "h\x00u\x00n\u202et\ae\x1b]8;;x\x1b\\r2!", "#!"},
		{"a-long-token", "a-long-to… a-long-t... a-long-to\r\n  ken", "#… #... #"},
	} {
		if got := brief(setOf(tc.value).Mask(tc.text)); got != tc.want {
			t.Errorf("secret %q: %q gives %q, want %q", tc.value, tc.text, got, tc.want)
		}
	}
}

func TestWriterHoldsBackLittleOfEndlessPadding(t *testing.T) {
	for _, endless := range []string{`\`, "'", "\x00", colorOn, "\x1b[1;", "\x1b]", "1", `\047`, "\n", " "} {
		var out bytes.Buffer
		w := setOf(`\'\'\'\'\'x`, "a-long-token").NewWriter(&out)
		text := "a-long-to\x1b[" + strings.Repeat(endless, 1<<14)
		if _, err := io.WriteString(w, text); err != nil {
			t.Fatal(err)
		}
		if held := len(text) - out.Len(); held > 4<<10 {
			t.Errorf("%d bytes of %q are held back", held, endless)
		}
	}
}

func TestWriterHoldsBackNoOrdinaryLine(t *testing.T) {
	for _, line := range []string{"files\r\n", "files\r", "50%", "a &", "done" + colorOff + "\n", "Password: "} {
		var out bytes.Buffer
		if _, err := io.WriteString(setOf("secret").NewWriter(&out), line); err != nil || out.String() != line {
			t.Errorf("writing %q gave %q, %v", line, out.String(), err)
		}
	}
}

func BenchmarkWriterOnQuotedText(b *testing.B) {
	text := bytes.Repeat([]byte(colorOn+`{"level":"info","msg":"it's 50% done\n","path":"C:\\temp"}`+colorOff+"\r\n"), 400)
	for _, hosts := range []int{1, 1000} {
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

package sshconfig

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// home makes a home directory with the given files in .ssh, and returns that folder.
func home(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	dir = filepath.Join(dir, ".ssh")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const sample = "\ufeff# a comment\r\n" + `Include conf.d/* missing
UnknownOption "unclosed
Match exec "test -e /" host *
  User never
Match !canonical
  User never
Host web	web?
  hostname=%h.example.com # a comment
  Port = 2222
  ProxyCommand nc '#1' %h %p
  ProxyJump ignored
Host direct
  ProxyJump none
Match host *.example.com,!web2.* !user root
  IdentityFile "~/.ssh/${KEYS}/%r at %n"
Host * !plain
  User ops
  Port 1
  ProxyJump a,ssh://me@corp@[::1]:23
  IdentitiesOnly yes
Match all
  IdentityFile none
`

func TestResolve(t *testing.T) {
	dir := home(t, map[string]string{"config": sample, "conf.d/a": "Host web1\nUser first\nHost other", "conf.d/b": "Host web1\nUser second"})
	t.Setenv("KEYS", "100%")
	const command = "nc '#1' %h %p"
	only := Identities{Only: true}
	for host, want := range map[Host]Settings{
		{Name: "plain"}:  {HostName: "plain", User: "root", Port: 22},
		{Name: "direct"}: {HostName: "direct", User: "ops", Port: 1, Identities: only},
		{Name: "db"}:     {HostName: "db", User: "ops", Port: 1, Identities: only, ProxyJump: []Host{{Name: "a"}, {Name: "::1", User: "me@corp", Port: 23}}},
		{Name: "web1"}: {
			HostName: "web1.example.com", User: "first", Port: 2222, ProxyCommand: command,
			Identities: Identities{Only: true, Files: []string{filepath.Join(dir, "100%", "first at web1")}},
		},
		{Name: "web2", User: "me", Port: 5}: {HostName: "web2.example.com", User: "me", Port: 5, ProxyCommand: command, Identities: only},
	} {
		got, err := new(Reader).Resolve(filepath.Join(dir, "config"), host, "root")
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", host.Name, err, diff)
		}
	}
}

func TestMistakes(t *testing.T) {
	reader := new(Reader)
	path := filepath.Join(home(t, map[string]string{"config": ""}), "config")
	for text, want := range map[string]string{
		"\nPort http":     `config:2: "http" is not a port`,
		"User":            "config:1: User: the value is missing",
		`HostName "a`:     "config:1: HostName: a quote is not closed",
		"ProxyJump a,,b":  "names no host",
		"IdentityFile %C": `the token "%C" is not supported`,
		"Include config":  "includes itself",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := reader.Resolve(path, Host{Name: "web"}, "root"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDirectives(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		directives, _ := parse("config", text)
		l := &lookup{alias: "web", seen: map[string]bool{}}
		for _, d := range directives {
			if d.keyword == "match" {
				l.matches(d.words)
			} else if l.set(d) != nil {
				return
			}
		}
		if l.Port < 0 || l.Port > 65535 || l.ProxyCommand != "" && l.ProxyJump != nil {
			t.Errorf("got %+v", l.Settings)
		}
	})
}

func FuzzQuotedWords(f *testing.F) {
	f.Add(`C:\Users\a b`, `#"'`)
	f.Fuzz(func(t *testing.T, a, b string) {
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
		got, err := splitWords(`"` + quote.Replace(a) + `" "` + quote.Replace(b) + `" # comment`)
		if err != nil || !slices.Equal(got, []string{a, b}) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

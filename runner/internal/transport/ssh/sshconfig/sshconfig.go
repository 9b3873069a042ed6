// Package sshconfig reads the parts of an OpenSSH client configuration that
// say where a host is and which keys it takes.
package sshconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"tfprov/runner/internal/transport/dial"
)

// Host is a host as the user names it. A zero User or Port is left to the file.
type Host struct {
	Name, User string
	Port       int
}

// Settings are what a file says about one host, with defaults filled in.
type Settings struct {
	HostName, User string
	Port           int
	Identities     Identities
	// At most one of these is set. The command still holds its tokens.
	ProxyJump    []Host
	ProxyCommand string
}

// Identities are the paths of a host's keys.
type Identities struct {
	Files, Certificates []string
	// Defaults are OpenSSH's usual files, and are set if Files is empty.
	Defaults []string
	// Only leaves out the agent's other keys.
	Only bool
}

// Reader parses each file once for as long as it stays the same. The zero
// value is ready, and it is safe for concurrent use.
type Reader struct {
	mu    sync.Mutex
	files map[string]file
}

type file struct {
	text       string
	directives []directive
}

func (r *Reader) load(path string) ([]directive, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if f, ok := r.files[path]; ok && f.text == string(text) {
		return f.directives, nil
	}
	f := file{text: string(text)}
	if f.directives, err = parse(path, f.text); err != nil {
		return nil, err
	}
	if r.files == nil {
		r.files = map[string]file{}
	}
	r.files[path] = f
	return f.directives, nil
}

// Resolve looks a host up in the file at path. As in OpenSSH, the first value
// found for a keyword wins.
func (r *Reader) Resolve(path string, host Host, defaultUser string) (Settings, error) {
	l := &lookup{reader: r, alias: host.Name, defaultUser: defaultUser, seen: map[string]bool{}}
	l.User, l.Port = host.User, host.Port
	if err := l.walk(path, 0); err != nil {
		return Settings{}, err
	}
	l.HostName, l.User, l.Port = cmp.Or(l.HostName, host.Name), cmp.Or(l.User, defaultUser), cmp.Or(l.Port, 22)
	for _, paths := range [][]string{l.Identities.Files, l.Identities.Certificates} {
		for i, template := range paths {
			expanded, err := dial.Tokens(expandVariables(template), l.token)
			if err != nil {
				return Settings{}, fmt.Errorf("%s: %s: %w", path, template, err)
			}
			paths[i] = ExpandHome(expanded)
		}
	}
	if !l.seen["identityfile"] {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			l.Identities.Defaults = append(l.Identities.Defaults, ExpandHome("~/.ssh/"+name))
		}
	}
	return l.Settings, nil
}

// lookup is one pass over a file and those that it includes.
type lookup struct {
	Settings
	reader             *Reader
	alias, defaultUser string
	seen               map[string]bool
}

const maxDepth = 16

func (l *lookup) walk(path string, depth int) error {
	directives, err := l.reader.load(path)
	if err != nil {
		return err
	}
	active := true
	for _, d := range directives {
		switch {
		case d.keyword == "host":
			active = d.hosts.Matches(l.alias)
		case d.keyword == "match":
			active = l.matches(d.words)
		case !active:
		case d.keyword == "include" && depth == maxDepth:
			err = errors.New("files are included too deeply; look for a file that includes itself")
		case d.keyword == "include":
			if err := l.include(d.words, depth+1); err != nil {
				return err
			}
		default:
			err = l.set(d)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, d.line, err)
		}
	}
	return nil
}

func (l *lookup) include(globs []string, depth int) error {
	for _, glob := range globs {
		if glob = ExpandHome(glob); !filepath.IsAbs(glob) {
			glob = ExpandHome("~/.ssh/" + glob)
		}
		paths, _ := filepath.Glob(glob)
		for _, path := range paths {
			if info, err := os.Stat(path); err != nil || info.IsDir() {
				continue
			}
			if err := l.walk(path, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// matches evaluates a Match line. One with a criterion that is not known here,
// such as exec, never matches.
func (l *lookup) matches(words []string) bool {
	subjects := map[string]string{
		"host": cmp.Or(l.HostName, l.alias), "originalhost": l.alias,
		"user": cmp.Or(l.User, l.defaultUser), "localuser": LocalUser(),
	}
	for ; len(words) > 0; words = words[1:] {
		criterion, negated := strings.CutPrefix(strings.ToLower(words[0]), "!")
		met := criterion == "all" || criterion == "final"
		if !met {
			subject, known := subjects[criterion]
			if words = words[1:]; !known || len(words) == 0 {
				return false
			}
			list, err := patterns(strings.Split(words[0], ","))
			met = err == nil && list.Matches(subject)
		}
		if met == negated {
			return false
		}
	}
	return true
}

func (l *lookup) set(d directive) (err error) {
	slot, value := d.keyword, d.rest
	if slot == "proxycommand" {
		slot = "proxyjump"
	} else {
		value = d.words[0]
	}
	first, none := !l.seen[slot], strings.EqualFold(value, "none")
	l.seen[slot] = true
	switch {
	case d.keyword == "identityfile" && !none:
		l.Identities.Files = append(l.Identities.Files, value)
	case d.keyword == "certificatefile" && !none:
		l.Identities.Certificates = append(l.Identities.Certificates, value)
	case !first:
	case d.keyword == "hostname":
		l.HostName, err = dial.Tokens(strings.Trim(value, "[]"), l.token)
	case d.keyword == "user":
		l.User = cmp.Or(l.User, value)
	case d.keyword == "port" && l.Port == 0:
		l.Port, err = parsePort(value)
	case d.keyword == "identitiesonly":
		l.Identities.Only = strings.EqualFold(value, "yes") || strings.EqualFold(value, "true")
	case d.keyword == "proxyjump" && !none:
		l.ProxyJump, err = parseJumps(value)
	case d.keyword == "proxycommand" && !none:
		l.ProxyCommand = value
	}
	return err
}

func (l *lookup) token(token byte) (string, error) {
	value, ok := map[byte]string{
		'h': cmp.Or(l.HostName, l.alias), 'n': l.alias, 'p': strconv.Itoa(l.Port),
		'r': l.User, 'u': LocalUser(), 'd': ExpandHome("~"),
	}[token]
	if !ok {
		return "", fmt.Errorf("the token %q is not supported; use %%d, %%h, %%n, %%p, %%r, %%u or %%%%", []byte{'%', token})
	}
	return value, nil
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func expandVariables(template string) string {
	return variable.ReplaceAllStringFunc(template, func(reference string) string {
		return strings.ReplaceAll(os.ExpandEnv(reference), "%", "%%")
	})
}

// ExpandHome replaces a leading "~" with the home directory.
func ExpandHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil || path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path
	}
	return filepath.Join(home, path[1:])
}

// LocalUser returns the name that OpenSSH logs in with when it is given none.
func LocalUser() string {
	current, err := user.Current()
	if err != nil {
		return cmp.Or(os.Getenv("USER"), "root")
	}
	// Windows puts the domain in front.
	return current.Username[strings.LastIndexByte(current.Username, '\\')+1:]
}

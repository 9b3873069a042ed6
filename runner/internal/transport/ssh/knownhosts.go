package ssh

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"tfprov/hclspec/plan"
)

// knownHosts is one known_hosts file. It is parsed again only when something
// else has changed it.
type knownHosts struct {
	path string

	mu     sync.Mutex
	text   []byte
	lookUp ssh.HostKeyCallback
	// authorities holds the numbers of the @cert-authority lines.
	authorities map[int]bool
	// added holds what this run has appended since the file was parsed.
	added map[string]knownhosts.KnownKey
}

// noKey matches no entry, so looking it up lists a host's entries.
var noKey, _ = ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))

func (k *knownHosts) trust(r *route) (*trust, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.refresh(); err != nil {
		return nil, err
	}
	t := &trust{certificates: len(k.authorities) > 0, check: func(key ssh.PublicKey) error { return k.check(r, key) }}
	for _, entry := range k.entries(strings.ToLower(r.address())) {
		t.expected = append(t.expected, entry.Key)
	}
	return t, nil
}

func (k *knownHosts) refresh() error {
	text, err := os.ReadFile(k.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil && (k.lookUp == nil || !bytes.Equal(text, k.text)) {
		err = k.parse(text)
	}
	if err != nil {
		return fmt.Errorf("cannot read known_hosts: %w", err)
	}
	return nil
}

// parse passes over lines that it cannot read, as OpenSSH does. The library
// refuses them, and reads only files, so it gets a copy with those lines blank.
func (k *knownHosts) parse(text []byte) error {
	lines := bytes.Split(text, []byte("\n"))
	authorities, damaged := map[int]bool{}, false
	for i, line := range lines {
		marker, _, _, _, _, err := ssh.ParseKnownHosts(withoutComment(line))
		if err != nil && !errors.Is(err, io.EOF) {
			lines[i], damaged = nil, true
		}
		if marker == "cert-authority" {
			authorities[i+1] = true
		}
	}
	var paths []string
	if damaged {
		clean, err := os.CreateTemp("", "tfprov-known-hosts-")
		if err != nil {
			return err
		}
		defer os.Remove(clean.Name())
		_, err = clean.Write(bytes.Join(lines, []byte("\n")))
		if err = errors.Join(err, clean.Close()); err != nil {
			return err
		}
		paths = []string{clean.Name()}
	} else if len(text) > 0 {
		paths = []string{k.path}
	}
	lookUp, err := knownhosts.New(paths...)
	if err != nil {
		return err
	}
	k.text, k.lookUp, k.authorities, k.added = text, lookUp, authorities, map[string]knownhosts.KnownKey{}
	return nil
}

// withoutComment cuts a line after its key.
func withoutComment(line []byte) []byte {
	fields, keep := bytes.Fields(line), 3
	if len(fields) > 0 && fields[0][0] == '@' {
		keep++
	}
	return bytes.Join(fields[:min(keep, len(fields))], []byte(" "))
}

// entries lists the plain keys that the file has for a host.
func (k *knownHosts) entries(address string) []knownhosts.KnownKey {
	var entries []knownhosts.KnownKey
	if unknown, ok := errors.AsType[*knownhosts.KeyError](k.lookUp(address, &net.TCPAddr{}, noKey)); ok {
		entries = slices.DeleteFunc(unknown.Want, func(entry knownhosts.KnownKey) bool { return k.authorities[entry.Line] })
	}
	if entry, ok := k.added[address]; ok {
		entries = append(entries, entry)
	}
	return entries
}

func (k *knownHosts) check(r *route, shown ssh.PublicKey) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.refresh(); err != nil {
		return err
	}
	address, key := strings.ToLower(r.address()), plainKey(shown)
	if revoked, ok := errors.AsType[*knownhosts.RevokedError](k.lookUp(address, &net.TCPAddr{}, key)); ok {
		return fmt.Errorf("the host key of %s, %s, is revoked in %s:%d; give the host a new key", address, fingerprint(key), k.path, revoked.Revoked.Line)
	}
	if _, certified := shown.(*ssh.Certificate); certified && k.lookUp(address, &net.TCPAddr{}, shown) == nil {
		return nil
	}
	entries := k.entries(address)
	var expected []ssh.PublicKey
	for _, entry := range entries {
		if sameKey(entry.Key, key) {
			return nil
		}
		expected = append(expected, entry.Key)
	}
	switch {
	case len(entries) > 0:
		return mismatch(r, key, fmt.Sprintf("%s:%d has", k.path, entries[0].Line), expected, "If the host was rebuilt, remove its lines from that file")
	case r.policy == plan.HostKeyStrict:
		return fmt.Errorf(`unknown host key: %s showed %s, and %s has no key for it. No credential was sent. Add the key there, set %s, or use host_key_policy = "accept-new"`,
			address, fingerprint(key), k.path, r.argument("host_key"))
	}
	if err := k.add(address, key); err != nil {
		return fmt.Errorf("cannot add the key of %s to known_hosts: %w", address, err)
	}
	return nil
}

// add appends a line in one write, so that other programs' lines stay whole.
func (k *knownHosts) add(address string, key ssh.PublicKey) error {
	if strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || strings.ContainsRune(",*?!|#@", r) }) {
		return errors.New("the file would read the name as a pattern; check host")
	}
	line := knownhosts.Line([]string{address}, key) + "\n"
	if len(k.text) > 0 && !bytes.HasSuffix(k.text, []byte("\n")) {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(k.path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(k.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	k.text = append(k.text, line...)
	k.added[address] = knownhosts.KnownKey{Key: key, Line: bytes.Count(k.text, []byte("\n"))}
	return nil
}

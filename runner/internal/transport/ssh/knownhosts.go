package ssh

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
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
	address, portless := names(r)
	entries := k.entries(address)
	if len(entries) == 0 {
		entries = k.entries(portless)
	}
	t.expected = keysOf(entries)
	return t, nil
}

func keysOf(entries []knownhosts.KnownKey) []ssh.PublicKey {
	keys := make([]ssh.PublicKey, len(entries))
	for i, entry := range entries {
		keys[i] = entry.Key
	}
	return keys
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

func (k *knownHosts) parse(text []byte) error {
	var paths []string
	if len(text) > 0 {
		paths = []string{k.path}
	}
	lookUp, err := knownhosts.New(paths...)
	if err != nil {
		return err
	}
	k.text, k.lookUp, k.authorities, k.added = text, lookUp, map[int]bool{}, map[string]knownhosts.KnownKey{}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("@cert-authority")) {
			k.authorities[i+1] = true
		}
	}
	return nil
}

// names gives a host's name in the file, and the one without a port that
// OpenSSH falls back on.
func names(r *route) (exact, portless string) {
	return strings.ToLower(r.address()), net.JoinHostPort(strings.ToLower(r.Host), "22")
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
	address, portless := names(r)
	key := plainKey(shown)
	if revoked, ok := errors.AsType[*knownhosts.RevokedError](k.lookUp(address, &net.TCPAddr{}, key)); ok {
		return fmt.Errorf("the host key of %s, %s, is revoked in %s:%d; give the host a new key", address, fingerprint(key), k.path, revoked.Revoked.Line)
	}
	_, certified := shown.(*ssh.Certificate)
	if certified && (k.lookUp(address, &net.TCPAddr{}, shown) == nil || k.lookUp(portless, &net.TCPAddr{}, shown) == nil) {
		return nil
	}
	entries := k.entries(address)
	same := func(entry knownhosts.KnownKey) bool { return sameKey(entry.Key, key) }
	if slices.ContainsFunc(entries, same) || len(entries) == 0 && slices.ContainsFunc(k.entries(portless), same) {
		return nil
	}
	switch {
	case len(entries) > 0:
		return mismatch(r, key, fmt.Sprintf("%s:%d has", k.path, entries[0].Line), keysOf(entries), "If the host was rebuilt, remove its lines from that file")
	case r.policy == plan.HostKeyStrict:
		return fmt.Errorf(`unknown host key: %s showed %s, and %s has no key for it. No credential was sent. Add the key there, set %s, or use host_key_policy = "accept-new"`,
			address, fingerprint(key), k.path, r.argument("host_key"))
	case r.provisional:
		return nil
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

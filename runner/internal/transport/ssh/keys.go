package ssh

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"tfprov/hclspec/plan"
)

type keyText struct{ text, passphrase string }

// parsedKey has a public key even if it is locked, where the format shows one.
type parsedKey struct {
	signer ssh.Signer
	public ssh.PublicKey
	err    error
}

var errLocked = errors.New("it is encrypted; set private_key_passphrase, or add the key to an agent")

// parseKey never quotes the text in an error.
func parseKey(k keyText) parsedKey {
	// An indented heredoc leaves spaces that PEM does not allow.
	var pem []byte
	for line := range strings.Lines(strings.TrimPrefix(k.text, "\ufeff")) {
		pem = append(append(pem, strings.TrimSpace(line)...), '\n')
	}
	signer, err := ssh.ParsePrivateKey(pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if k.passphrase == "" {
			return parsedKey{public: locked.PublicKey, err: errLocked}
		}
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(k.passphrase)); errors.Is(err, x509.IncorrectPasswordError) {
			return parsedKey{public: locked.PublicKey, err: errors.New("private_key_passphrase does not unlock it")}
		}
	}
	if err == nil {
		return parsedKey{signer: signer, public: signer.PublicKey()}
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(pem); err == nil {
		return parsedKey{public: public, err: errors.New("it is a public key; give the private one")}
	}
	if !bytes.Contains(pem, []byte("-----BEGIN ")) {
		return parsedKey{err: errors.New("it holds no PEM or OpenSSH key; give the key's text, as file(PATH) does, and not its path")}
	}
	return parsedKey{err: fmt.Errorf("it is damaged or of an unsupported kind (%w)", plain(err))}
}

func (d *Dialer) key(text, passphrase string) parsedKey {
	k := keyText{text, passphrase}
	return d.keys.get(k, func() parsedKey { return parseKey(k) })
}

func parseCertificate(text []byte) (*ssh.Certificate, error) {
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate, nil
	}
	return nil, errors.New("it is not an OpenSSH certificate; give the text of the -cert.pub file")
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// plainKey returns the key inside a certificate, or the key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

// loadKeys gathers the keys that the block and ssh_config name.
func (a *auth) loadKeys() error {
	r := a.route
	if r.Certificate != "" {
		certificate, err := parseCertificate([]byte(r.Certificate))
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", r.argument("certificate"), err)
		}
		a.certificates, a.wanted = append(a.certificates, certificate), append(a.wanted, certificate.Key)
	}
	for _, path := range r.identities.Certificates {
		a.loadCertificate(path)
	}
	if r.PrivateKey != "" {
		key := a.dialer.key(r.PrivateKey, r.Passphrase)
		if key.err != nil {
			return fmt.Errorf("cannot read %s: %w", r.argument("private_key"), key.err)
		}
		// A bastion may have inherited the certificate and have a key of its own.
		if r.Certificate != "" && !r.bastion && !sameKey(a.certificates[0].Key, key.public) {
			if r.agent == plan.AgentOff || agentSocket() == "" {
				return errors.New("certificate is for another key than private_key; give the pair that belongs together")
			}
			a.notes = append(a.notes, "certificate is for another key than private_key")
		}
		a.addSigner(r.argument("private_key"), key.signer)
	}
	for _, path := range r.identities.Files {
		if err := a.loadFile(path); err != nil {
			a.unusable = fmt.Errorf("cannot use the IdentityFile %s: %w", path, err)
			a.notes = append(a.notes, a.unusable.Error())
		}
	}
	if r.PrivateKey == "" && r.Password == "" {
		for _, path := range r.identities.Defaults {
			_ = a.loadFile(path)
		}
	}
	return nil
}

// loadCertificate passes over what it cannot read, as OpenSSH does.
func (a *auth) loadCertificate(path string) {
	text, _ := os.ReadFile(path)
	if certificate, err := parseCertificate(text); err == nil {
		a.certificates = append(a.certificates, certificate)
	}
}

// loadFile adds an identity file. One that is locked, or only a public key,
// still says which of the agent's keys to use.
func (a *auth) loadFile(path string) error {
	a.loadCertificate(path + "-cert.pub")
	text, err := os.ReadFile(path)
	key := parsedKey{err: errors.Unwrap(err)}
	if err == nil {
		key = a.dialer.key(string(text), a.route.Passphrase)
	}
	if key.err == nil {
		a.addSigner(path, key.signer)
		return nil
	}
	if key.public == nil {
		key.public = publicKeyFile(path + ".pub")
	}
	if key.public != nil {
		a.wanted = append(a.wanted, plainKey(key.public))
	}
	return key.err
}

// publicKeyFile returns nil unless the file holds a public key.
func publicKeyFile(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

// addSigner adds a key, after its certificates.
func (a *auth) addSigner(label string, signer ssh.Signer) {
	for _, certificate := range a.certificates {
		if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
			a.add(&credential{label: label + " with its certificate", key: certificate, signer: certified})
		}
	}
	a.add(&credential{label: label, key: signer.PublicKey(), signer: signer})
}

// add leaves out a key that is already there, since each try counts against the server's limit.
func (a *auth) add(c *credential) {
	c.method = byKey
	id := c.id()
	if !slices.ContainsFunc(a.credentials, func(other *credential) bool { return other.id() == id }) {
		a.credentials = append(a.credentials, c)
	}
}

package funcs

import (
	"crypto/md5"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"

	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/crypto/ssh"
)

// maxBcryptCost takes some seconds; each step beyond it doubles that.
const maxBcryptCost = 18

func digests(dir folder) table {
	out := table{
		"bcrypt":     guarded(crypto.BcryptFunc, checkCost),
		"rsadecrypt": define(cty.String, rsaDecrypt, text("ciphertext"), text("privatekey")),
	}
	for name, digest := range map[string]struct {
		start  func() hash.Hash
		encode func([]byte) string
	}{
		"md5":          {md5.New, hex.EncodeToString},
		"sha1":         {sha1.New, hex.EncodeToString},
		"sha256":       {sha256.New, hex.EncodeToString},
		"sha512":       {sha512.New, hex.EncodeToString},
		"base64sha256": {sha256.New, toBase64},
		"base64sha512": {sha512.New, toBase64},
	} {
		out[name] = mapText("str", func(s string) (string, error) {
			h := digest.start()
			_, err := h.Write([]byte(s))
			return digest.encode(h.Sum(nil)), err
		})
		out["file"+name] = mapText("path", func(path string) (string, error) {
			h := digest.start()
			err := dir.copyTo(h, path)
			return digest.encode(h.Sum(nil)), err
		})
	}
	return out
}

func checkCost(args []cty.Value) error {
	if len(args) > 1 && args[1].IsKnown() && !args[1].IsNull() && args[1].GreaterThan(cty.NumberIntVal(maxBcryptCost)).True() {
		return safef(1, "the cost may be at most %d", maxBcryptCost)
	}
	return nil
}

func rsaDecrypt(args []cty.Value) (cty.Value, error) {
	ciphertext, err := fromBase64(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	parsed, _ := ssh.ParseRawPrivateKey([]byte(args[1].AsString()))
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok || key == nil {
		return cty.NilVal, safef(1, "an RSA private key in PEM or OpenSSH form, without a passphrase, is required")
	}
	plain, err := rsa.DecryptPKCS1v15(nil, key, ciphertext) //nolint:staticcheck // the function is defined with this padding
	if err != nil {
		return cty.NilVal, safef(0, "it cannot be decrypted with this key")
	}
	return cty.StringVal(string(plain)), nil
}

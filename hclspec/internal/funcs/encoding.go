package funcs

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"tfprov/hclspec/internal/textfile"
)

func encodings() table {
	return table{
		"base64decode":     mapText("str", base64Decode),
		"base64encode":     mapText("str", infallible(func(s string) string { return toBase64([]byte(s)) })),
		"base64gunzip":     mapText("str", base64Gunzip),
		"base64gzip":       mapText("str", base64Gzip),
		"textdecodebase64": define(cty.String, textDecode, text("source"), text("encoding")),
		"textencodebase64": define(cty.String, textEncode, text("string"), text("encoding")),
		"urldecode":        mapText("str", url.QueryUnescape),
		"urlencode":        mapText("str", infallible(url.QueryEscape)),
	}
}

func toBase64(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

func fromBase64(s string) ([]byte, error) {
	b, err := base64.StdEncoding.DecodeString(s)
	if err != nil {
		return nil, safef(0, "%s", err) // it gives only an offset
	}
	return b, nil
}

func base64Decode(s string) (string, error) {
	b, err := fromBase64(s)
	if err == nil && !utf8.Valid(b) {
		return "", safef(0, "the decoded bytes are not UTF-8 text")
	}
	return string(b), err
}

func base64Gzip(s string) (string, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, s)
	// The flush adds an empty block, which Terraform's result has too.
	err = errors.Join(err, w.Flush(), w.Close())
	return toBase64(packed.Bytes()), err
}

func base64Gunzip(s string) (string, error) {
	packed, err := fromBase64(s)
	if err != nil {
		return "", err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return "", safef(0, "the decoded bytes are not gzip data")
	}
	b, err := textfile.ReadAll(r, "the unpacked text", textfile.MaxData)
	return string(b), err
}

func namedEncoding(name cty.Value) (encoding.Encoding, error) {
	enc, err := ianaindex.IANA.Encoding(name.AsString())
	if err != nil || enc == nil {
		return nil, function.NewArgError(1, fmt.Errorf("%q is not a supported IANA name of an encoding, such as UTF-16LE", name.AsString()))
	}
	return enc, nil
}

func textEncode(args []cty.Value) (cty.Value, error) {
	enc, err := namedEncoding(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	b, err := enc.NewEncoder().Bytes([]byte(args[0].AsString()))
	if err != nil {
		return cty.NilVal, safef(0, "the text has characters that this encoding lacks")
	}
	return cty.StringVal(toBase64(b)), nil
}

func textDecode(args []cty.Value) (cty.Value, error) {
	enc, err := namedEncoding(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	b, err := fromBase64(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	b, err = enc.NewDecoder().Bytes(b)
	if err != nil || bytes.ContainsRune(b, utf8.RuneError) {
		return cty.NilVal, safef(0, "the decoded bytes are not valid in this encoding")
	}
	return cty.StringVal(string(b)), nil
}

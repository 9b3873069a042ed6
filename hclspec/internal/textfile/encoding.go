package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Format records how a text was saved.
type Format struct {
	utf16 byteOrder // nil for UTF-8
	bom   bool
	crlf  bool
}

// Decode returns raw as UTF-8 with LF line endings and no byte order mark.
// Bytes that are not UTF-8 are left for the parser, which allows them in comments.
func Decode(raw []byte) ([]byte, Format, error) {
	format, text := Format{utf16: utf16Order(raw)}, raw
	if format.utf16 != nil {
		var err error
		if text, err = fromUTF16(raw, format.utf16); err != nil {
			return nil, format, err
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, format, errors.New("it holds zero bytes, so it is not UTF-8 or UTF-16 text; check the file, or save it as UTF-8")
	}
	for bytes.HasPrefix(text, []byte(byteOrderMark)) {
		text, format.bom = text[len(byteOrderMark):], true
	}
	lines, crlfs := bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r\n"))
	format.crlf = crlfs*2 > lines
	if crlfs > 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	} else if lines == 0 && bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, format, nil
}

// Encode saves text, as returned by Decode, in the format that it came in.
func (f Format) Encode(text []byte) []byte {
	if f.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if f.bom {
		text = append([]byte(byteOrderMark), text...)
	}
	if f.utf16 == nil {
		return text
	}
	raw := make([]byte, 0, 2*len(text))
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		raw = f.utf16.AppendUint16(raw, unit)
	}
	return raw
}

// utf16Order finds UTF-16 by its mark, or by the zero half of its first ASCII character.
func utf16Order(raw []byte) byteOrder {
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}):
		return binary.LittleEndian
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}):
		return binary.BigEndian
	case len(raw) < 2 || (raw[0] == 0) == (raw[1] == 0):
		return nil
	case raw[0] == 0:
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func fromUTF16(raw []byte, order byteOrder) ([]byte, error) {
	if len(raw)%2 != 0 {
		return nil, errors.New("it is UTF-16 that is cut off in the middle of a character; save it again")
	}
	text := make([]byte, 0, len(raw)/2)
	for i := 0; i < len(raw); i += 2 {
		r := rune(order.Uint16(raw[i:]))
		if utf16.IsSurrogate(r) {
			var low rune
			if i += 2; i < len(raw) {
				low = rune(order.Uint16(raw[i:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, fmt.Errorf("line %d is not valid UTF-16; save it again", LineAt(text, len(text)))
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

// LineAt returns the number of the line that holds the byte at offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// Package coerce checks each value against its column, and writes it in the one spelling that every database reads
// without changing it. Bulk paths would otherwise cut, round or zero it, and say little or nothing.
package coerce

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// Append appends a field as a value of a column, in the text of package rowfile. Times without an offset are in zone.
func Append(dst []byte, c *dialect.Column, field rowfile.Field, zone *time.Location) ([]byte, error) {
	if empty := len(field.Text) == 0 && c.Is(dialect.EmptyIsNull); empty || field.Form == rowfile.Absent {
		switch {
		case c.Nullable || c.Is(dialect.FillsNull):
			return append(dst, rowfile.Null...), nil
		case field.Form != rowfile.Absent:
			return nil, errors.New("the database takes empty text for NULL, and the column cannot be NULL")
		}
		return nil, errors.New("the column cannot be NULL")
	}
	text := field.Text
	switch c.Kind {
	case value.Text, value.Other:
		return appendText(dst, c, text)
	case value.JSON:
		if !json.Valid(text) {
			return nil, errors.New("it is not JSON")
		}
		return appendText(dst, c, text)
	case value.Binary:
		return appendBinary(dst, c, field)
	}
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		text = bytes.TrimSpace(text)
	}
	switch c.Kind {
	case value.Int:
		return appendInt(dst, c, text)
	case value.Decimal:
		return appendDecimal(dst, c, text)
	case value.Float:
		return appendFloat(dst, c, text)
	case value.Bool:
		return appendBool(dst, text)
	case value.UUID:
		return appendUUID(dst, text)
	}
	return appendTime(dst, c, rowfile.Field{Text: text, Form: field.Form}, zone)
}

func appendText(dst []byte, c *dialect.Column, text []byte) ([]byte, error) {
	switch {
	case !utf8.Valid(text):
		return nil, errors.New("it is not valid UTF-8: convert the file, for example with iconv")
	case c.Is(dialect.NoNUL) && bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("it holds a NUL, which the database cannot store in text")
	case c.Choices != nil && !slices.ContainsFunc(c.Choices, func(choice string) bool {
		return choice == string(text) || c.Equality != dialect.Exact && strings.EqualFold(choice, string(text))
	}):
		return nil, fmt.Errorf("it is not one of %s", strings.Join(c.Choices, ", "))
	case c.Kind == value.Text && (len(text) > c.Width || c.Charset != nil):
		if err := c.CheckText(text); err != nil {
			return nil, err
		}
	}
	return rowfile.AppendEscaped(dst, text), nil
}

// appendBinary reads Sqoop's bytes, in hexadecimal between spaces, or hexadecimal after 0x or \x.
func appendBinary(dst []byte, c *dialect.Column, field rowfile.Field) (_ []byte, err error) {
	dst = append(dst, rowfile.HexPrefix...)
	start, text := len(dst), bytes.TrimSpace(field.Text)
	switch {
	case field.Form == rowfile.Bytes:
		dst = hex.AppendEncode(dst, field.Text)
	case bytes.HasPrefix(text, []byte("0x")) || bytes.HasPrefix(text, []byte(`\x`)):
		dst = append(dst, text[2:]...)
	default:
		for digits := range bytes.FieldsSeq(text) {
			if len(digits) > 2 {
				return nil, errNotBinary
			}
			dst = append(append(dst, "0"[len(digits)-1:]...), digits...)
		}
	}
	if !lowerHex(dst[start:]) || (len(dst)-start)%2 != 0 {
		return nil, errNotBinary
	}
	if n := (len(dst) - start) / 2; c.Width > 0 && n > c.Width {
		return nil, fmt.Errorf("it has %d bytes, and the column holds %d: widen it", n, c.Width)
	}
	return dst, nil
}

var errNotBinary = errors.New("it is not bytes in hexadecimal: write c0 ff ee or 0xc0ffee, or load the text itself with --map-column-java COLUMN=String")

// lowerHex puts hexadecimal digits in lower case, and reports whether there is nothing else.
func lowerHex(digits []byte) bool {
	for i, c := range digits {
		if c-'0' > 9 {
			if digits[i] = c | 0x20; digits[i]-'a' > 5 {
				return false
			}
		}
	}
	return true
}

func appendBool(dst, text []byte) ([]byte, error) {
	n, err := value.ParseBool(text)
	return append(dst, '0'+byte(n)), err
}

func appendUUID(dst, text []byte) ([]byte, error) {
	digits := bytes.ReplaceAll(bytes.Trim(text, "{}"), []byte("-"), nil)
	if len(digits) != 32 || !lowerHex(digits) {
		return nil, errors.New("it is not a UUID")
	}
	for _, n := range []int{8, 4, 4, 4} {
		dst, digits = append(append(dst, digits[:n]...), '-'), digits[n:]
	}
	return append(dst, digits...), nil
}

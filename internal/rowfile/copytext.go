// Package rowfile reads and writes files of rows.
//
// Inside logmill, rows travel as the text that MySQL's LOAD DATA and PostgreSQL's COPY read by default:
// a line for each row, tabs between fields, backslash escapes, and \N for NULL.
package rowfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
)

// Null is the field that stands for NULL.
const Null = `\N`

// HexPrefix starts a field of bytes, which follow in hexadecimal.
const HexPrefix = `\\x`

// IsNull reports whether a field, still escaped, is NULL.
func IsNull(field []byte) bool { return string(field) == Null }

var (
	escapes   = [256]byte{0: '0', '\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}
	unescapes = [256]byte{'t': '\t', 'n': '\n', 'r': '\r', '\\': '\\'}
)

// AppendEscaped appends text as a field.
func AppendEscaped(dst, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	start, i := 0, 0
	for ; i+8 <= len(text); i += 8 { // pass over words with no backslash and nothing up to CR
		word := binary.LittleEndian.Uint64(text[i:])
		if slashes := word ^ '\\'*ones; ((word-('\r'+1)*ones)&^word|(slashes-ones)&^slashes)&highs != 0 {
			break
		}
	}
	for ; i < len(text); i++ {
		if letter := escapes[text[i]]; letter != 0 {
			dst, start = append(append(dst, text[start:i]...), '\\', letter), i+1
		}
	}
	return append(dst, text[start:]...)
}

// AppendUnescaped appends the text of a field that AppendEscaped wrote.
func AppendUnescaped(dst, field []byte) []byte {
	for {
		i := bytes.IndexByte(field, '\\')
		if i < 0 || i+1 == len(field) {
			return append(dst, field...)
		}
		dst, field = append(append(dst, field[:i]...), unescapes[field[i+1]]), field[i+2:]
	}
}

// DecodeHex returns what a field of bytes stands for. It is never nil, which drivers take for NULL.
func DecodeHex(field []byte) []byte {
	data, _ := hex.AppendDecode([]byte{}, field[len(HexPrefix):])
	return data
}

// CutField returns the first field of a row, still escaped, and the fields after it.
func CutField(row []byte) (field, rest []byte) {
	if i := bytes.IndexByte(row, '\t'); i >= 0 {
		return row[:i], row[i+1:]
	}
	return row, nil
}

// FieldAt returns a field of a row, still escaped.
func FieldAt(row []byte, i int) (field []byte) {
	for range i + 1 {
		field, row = CutField(row)
	}
	return field
}

// Rows is whole lines of that text.
type Rows struct {
	Text  []byte
	Count int
}

// Append adds a row, given without its line end.
func (r *Rows) Append(row []byte) {
	r.Text = append(append(r.Text, row...), '\n')
	r.Count++
}

// All yields each row without its line end.
func (r Rows) All(yield func(row []byte) bool) {
	for line := range bytes.Lines(r.Text) {
		if !yield(line[:len(line)-1]) {
			return
		}
	}
}

// First returns the first row. There must be one.
func (r Rows) First() []byte { return r.Text[:bytes.IndexByte(r.Text, '\n')] }

// Last returns the last row. There must be one.
func (r Rows) Last() []byte {
	text := r.Text[:len(r.Text)-1]
	return text[bytes.LastIndexByte(text, '\n')+1:]
}

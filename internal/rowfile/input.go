package rowfile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"logmill/internal/input"
	"logmill/internal/storage"
)

// Form says how to read a Field's text.
type Form uint8

// The forms.
const (
	Plain   Form = iota
	Absent       // NULL
	Bytes        // not text at all
	Long         // a 64-bit integer, which for a time counts milliseconds since 1970
	Instant      // a time in RFC 3339
)

// A Field is one value as a file gave it.
type Field struct {
	Text []byte
	Form Form
}

// A Record is valid until the next is read.
type Record struct {
	// Line is where it starts, from 1. In Avro and Parquet it counts records.
	Line int64
	// Fields has one for each wanted column, unless there is a Fault.
	Fields []Field
	// Raw is its text in a text file, without the line end.
	Raw   []byte
	Fault error
}

// Text returns the Record's text, making some up for a format that has none.
func (r *Record) Text() []byte {
	if r.Raw != nil {
		return r.Raw
	}
	var raw []byte
	for _, field := range r.Fields {
		if field.Form == Absent {
			raw = append(raw, Null...)
		}
		raw = append(AppendEscaped(raw, field.Text), '\t')
	}
	return raw[:len(raw)-1]
}

// A Block reads some of a file's records. Blocks can be read at the same time as each other.
type Block func(visit func(*Record) error) error

// A Column is one that records are to fill.
type Column struct {
	Name string
	// Nulls lists the texts that stand for NULL in it.
	Nulls []string
}

// An Input is files of records: delimited text, Avro or Parquet.
type Input struct {
	FS    *storage.FS
	Files []storage.File
	Text  TextFormat
	// Chosen says that the user listed the columns, so that further fields are no mistake.
	Chosen bool
}

// Read passes the Blocks of one file to emit, which must see that each is read. It returns what the user should be told.
func (in *Input) Read(file storage.File, columns []Column, emit func(Block) error) (note string, err error) {
	content, err := in.FS.OpenContent(file.Path, file.Size)
	if err != nil {
		return "", err
	}
	defer content.Close()
	head, err := input.ReadUpTo(content, make([]byte, 8))
	stream := io.MultiReader(bytes.NewReader(head), content)
	switch start := string(head); {
	case err != nil:
		return "", err
	case IsTyped(head):
		return "", ReadTyped(file, content.Compressed, head, content, columns, emit)
	case strings.HasPrefix(start, "SEQ\x06") || strings.HasPrefix(start, "ORC") && strings.ContainsRune(start, 0):
		return "", errors.New("SequenceFiles and ORC cannot be read: write the data as text, Avro or Parquet")
	case strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff"):
		return "", errors.New("it is UTF-16: save it as UTF-8")
	}
	return in.readText(stream, columns, emit)
}

package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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

// IsTyped reports whether a file that starts with these eight bytes is Avro or Parquet.
func IsTyped(head []byte) bool {
	return bytes.HasPrefix(head, []byte("Obj\x01")) || bytes.HasPrefix(head, []byte("PAR1")) && bytes.ContainsFunc(head, isControl)
}

// ReadTyped reads such a file. Indirect says that its path does not lead to these bytes.
func ReadTyped(file storage.File, indirect bool, head []byte, rest io.Reader, columns []Column, emit func(Block) error) error {
	stream := io.MultiReader(bytes.NewReader(head), rest)
	if head[0] == 'O' {
		return readAvro(stream, columns, emit)
	}
	return readParquet(file, indirect, stream, columns, emit)
}

// A FieldError reports a column that a typed file cannot fill.
type FieldError struct{ Problem, remedy string }

func (e *FieldError) Error() string { return e.Problem + ": " + e.remedy }

func nested(field string) error {
	return &FieldError{"the field " + field + " is nested, and no column can hold it", "flatten it, or leave it out with --columns"}
}

// isControl matches the header of a Parquet page, and nothing that delimits text.
func isControl(r rune) bool { return r == 0x15 || r == 0 }

var notInName = regexp.MustCompile(`[^\pL\pN]`)

// matchFields returns, for each column, the place of the field with its name.
// Failing that, case and punctuation are ignored, since Avro allows few names.
func matchFields(fields []string, columns []Column) ([]int, error) {
	loose := func(name string) string { return strings.ToLower(notInName.ReplaceAllString(name, "")) }
	places := make([]int, len(columns))
	for i, c := range columns {
		if places[i] = slices.Index(fields, c.Name); places[i] >= 0 {
			continue
		}
		for place, field := range fields {
			if loose(field) != loose(c.Name) {
				continue
			}
			if places[i] >= 0 {
				return nil, fmt.Errorf("both %s and %s could be the column %s: rename one", fields[places[i]], field, c.Name)
			}
			places[i] = place
		}
		if places[i] < 0 {
			return nil, &FieldError{"it has no field for the column " + c.Name + ", only " + strings.Join(fields, ", "), "list the columns to load with --columns"}
		}
	}
	return places, nil
}

// A recordBuilder gathers typed values into Blocks that own their memory.
type recordBuilder struct {
	emit    func(Block) error
	width   int
	line    int64
	text    []byte
	fields  []Field
	pending int
}

// add takes the field that has been appended to b.text, as longer.
func (b *recordBuilder) add(longer []byte, form Form) {
	b.fields, b.text = append(b.fields, Field{longer[len(b.text):len(longer):len(longer)], form}), longer
}

func (b *recordBuilder) endRecord() error {
	if b.pending++; len(b.text) < blockSize && len(b.fields) < blockSize/16 {
		return nil
	}
	return b.flush()
}

func (b *recordBuilder) flush() error {
	fields, width, first := b.fields, b.width, b.line+1
	b.line, b.pending = b.line+int64(b.pending), 0
	b.text, b.fields = make([]byte, 0, min(cap(b.text), 2*blockSize)), make([]Field, 0, len(fields))
	return b.emit(func(visit func(*Record) error) error {
		record := &Record{Line: first}
		for record.Fields = range slices.Chunk(fields, width) {
			if err := visit(record); err != nil {
				return err
			}
			record.Line++
		}
		return nil
	})
}

package rowfile

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"logmill/internal/storage"
)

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

const (
	wallLayout  = "2006-01-02 15:04:05.999999999"
	clockLayout = "15:04:05.999999999"
)

func appendUUID(dst, id []byte) []byte {
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (b *recordBuilder) addClock(sinceMidnight time.Duration) {
	b.add(time.Time{}.Add(sinceMidnight).AppendFormat(b.text, clockLayout), Plain)
}

// addTime adds an instant, or else the wall clock that it shows in UTC.
func (b *recordBuilder) addTime(at time.Time, instant bool) {
	if instant {
		b.add(at.UTC().AppendFormat(b.text, time.RFC3339Nano), Instant)
	} else {
		b.add(at.UTC().AppendFormat(b.text, wallLayout), Plain)
	}
}

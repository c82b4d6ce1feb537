package rowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"logmill/internal/input"
)

const (
	blockSize = 256 << 10
	// MaxRecord is the size of the longest record.
	MaxRecord = 256 << 20
)

// A textFile is what the first record of a file has shown.
type textFile struct {
	TextFormat
	columns []Column
	chosen  bool
	// width is the number of fields in every record, or 0 before the first.
	width     int
	firstLine int64
}

// readText cuts a stream into blocks of whole records, so that they can be parsed on all cores.
func (in *Input) readText(stream io.Reader, columns []Column, emit func(Block) error) (note string, err error) {
	file := &textFile{TextFormat: in.Text, columns: columns, chosen: in.Chosen}
	var rest []byte
	for line, first, last := int64(1), true, false; !last; first = false {
		if len(rest) > MaxRecord {
			return "", fmt.Errorf("line %d: the record is longer than %d MiB: look for a quote that is never closed", line, MaxRecord>>20)
		}
		data := append(make([]byte, 0, len(rest)+max(blockSize, len(rest)/2)), rest...)
		read, err := input.ReadUpTo(stream, data[len(rest):cap(data)])
		if err != nil {
			return "", err
		}
		if data = data[:len(rest)+len(read)]; len(data) < cap(data) {
			last = true
		}
		if first {
			data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		}
		whole := len(data)
		if !last {
			whole = file.wholeRecords(data)
		}
		s := newScanner(file.TextFormat, data[:whole], line)
		line, rest = line+countLines(data[:whole]), data[whole:]
		if file.width == 0 {
			if note, err = file.readFirst(s); err != nil {
				return "", err
			}
		}
		if err := emit(file.block(s)); err != nil {
			return "", err
		}
	}
	return note, nil
}

func countLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(data, []byte("\r\n"))
	}
	return int64(n)
}

// wholeRecords returns the length of the records in data that have surely ended.
func (f *textFile) wholeRecords(data []byte) int {
	has := func(mark string) bool { return mark != "" && bytes.Contains(data, []byte(mark)) }
	if !has(f.Quote) && !has(f.Record) && (!f.MySQLEscapes || !has(f.Escape)) {
		return input.WholeLines(data, 0)
	}
	whole := 0
	for s := newScanner(f.TextFormat, data, 0); s.pos < len(data); whole = s.pos {
		if _ = s.next(); s.pos == len(data) { // more may change how it ends
			break
		}
	}
	return whole
}

func (f *textFile) isBlank(s *scanner) bool {
	return len(s.fields) == 1 && (len(s.raw) == 0 || len(f.columns) > 1 && len(bytes.TrimSpace(s.raw)) == 0)
}

// readFirst looks at the first record, if the scanner has one, and passes it only if it is a header.
func (f *textFile) readFirst(s *scanner) (note string, err error) {
	for s.pos < len(s.data) {
		pos, line := s.pos, s.line
		fault := s.next()
		if fault == nil && f.isBlank(s) {
			continue
		}
		f.width, f.firstLine = len(s.fields), line
		if err := f.checkDelimiter(s, fault); err != nil {
			return "", fmt.Errorf("line %d: %w", line, err)
		}
		if fault != nil { // it is rejected, and says nothing of the others
			f.width = len(f.columns)
		}
		header, err := f.isHeader(s.fields)
		if err != nil {
			return "", fmt.Errorf("line %d: %w", line, err)
		}
		if !header {
			s.pos, s.line = pos, line
		}
		if f.width < len(f.columns) {
			note = fmt.Sprintf("its records have %d fields for %d columns, so NULL is loaded into %s", f.width, len(f.columns), f.names(f.width))
		}
		break
	}
	return note, nil
}

// names lists the columns from one on, as --columns takes them.
func (f *textFile) names(from int) string {
	var names []string
	for _, c := range f.columns[from:] {
		names = append(names, c.Name)
	}
	return strings.Join(names, ",")
}

// Delimiters are those that people use, as options spell them.
var Delimiters = [][2]string{{"\t", `\t`}, {"\x01", `\001`}, {",", ","}, {";", ";"}, {"|", "|"}}

func (f *textFile) checkDelimiter(s *scanner, fault error) error {
	if fault == nil && len(s.fields) == len(f.columns) || len(f.columns) == 1 {
		return nil
	}
	for _, d := range Delimiters {
		other := newScanner(TextFormat{Field: d[0], Quote: f.Quote, Escape: f.Escape}, s.raw, 0)
		if d[0] == f.Field || d[0] == f.Record || other.next() != nil {
			continue
		}
		if len(other.fields) == len(f.columns) || len(s.fields) == 1 && len(other.fields) > 1 {
			return fmt.Errorf("its fields seem to be separated by %q, not %q: add --input-fields-terminated-by '%s'", d[0], f.Field, d[1])
		}
	}
	return nil
}

// isHeader reports whether fields repeat the columns' names.
func (f *textFile) isHeader(fields [][]byte) (bool, error) {
	var names []string
	inOrder := true
	for i, field := range fields[:min(len(fields), len(f.columns))] {
		name := strings.Trim(string(field), " \t\"'`")
		if !slices.ContainsFunc(f.columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }) || slices.Contains(names, name) {
			return false, nil
		}
		names, inOrder = append(names, name), inOrder && strings.EqualFold(f.columns[i].Name, name)
	}
	if !inOrder {
		return false, fmt.Errorf("its header names other columns, or in another order: add --columns %s", strings.Join(names, ","))
	}
	return true, nil
}

func (f *textFile) block(s *scanner) Block {
	file := *f // the reader may yet set its width
	return func(visit func(*Record) error) error {
		record := &Record{Fields: make([]Field, len(file.columns))}
		for s.pos < len(s.data) {
			record.Line = s.line
			if record.Fault = s.next(); record.Fault == nil {
				if file.isBlank(s) {
					continue
				}
				record.Fault = file.fill(record.Fields, s)
			}
			record.Raw = s.raw
			if err := visit(record); err != nil {
				return err
			}
		}
		return nil
	}
}

var errUnmarkedNull = errors.New(`\N usually means NULL: add --input-null-string '\\N' --input-null-non-string '\\N', or --input-null-string null if it is text`)

func (f *textFile) fill(fields []Field, s *scanner) error {
	if len(s.fields) != f.width {
		return fmt.Errorf("it has %d fields, but line %d has %d: a delimiter or line break within a value needs --input-optionally-enclosed-by or --input-escaped-by",
			len(s.fields), f.firstLine, f.width)
	}
	for i, text := range s.fields {
		if i >= len(fields) {
			if len(text) > 0 && !f.chosen {
				return fmt.Errorf("it has %d fields for %d columns, and field %d is %.80q: to drop the extra ones, add --columns %s", f.width, len(fields), i+1, text, f.names(0))
			}
			continue
		}
		fields[i] = Field{Text: text}
		for _, null := range f.columns[i].Nulls {
			// A marker such as \N is written as it is, even where a backslash escapes.
			if string(s.raws[i]) == null || string(text) == null && !f.QuotedIsText && (f.Escape == "" || !strings.HasPrefix(null, f.Escape)) {
				fields[i].Form = Absent
			}
		}
		if IsNull(s.raws[i]) && fields[i].Form != Absent && !f.NullsChosen {
			return fmt.Errorf("column %s: %w", f.columns[i].Name, errUnmarkedNull)
		}
	}
	for i := f.width; i < len(fields); i++ {
		fields[i] = Field{Form: Absent}
	}
	return nil
}

// Package events reads the events of a file, whatever its format, into a value.Record.
package events

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"logmill/internal/logformat"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// A Kind is a family of formats.
type Kind string

// The kinds, as jobs name them. Any other name is an access log's.
const (
	JSON    Kind = "json"
	CSV     Kind = "csv"
	TSV     Kind = "tsv"
	Avro    Kind = "avro"
	Parquet Kind = "parquet"
)

// Kinds lists them.
var Kinds = []Kind{JSON, CSV, TSV, Avro, Parquet}

// A Format says how to read events. It is safe for concurrent use.
type Format struct {
	// Access is set for an access log, and the rest for any other Kind.
	Access   *logformat.Format
	Kind     Kind
	Declared []Field

	// Text has no Field if the delimiter is left to the Kind and to the file.
	Text rowfile.TextFormat
	// Null, if set, is the one way in which a missing value is spelt, beside an empty field.
	Null *string
	// Header, if set, says whether a file has one.
	Header *bool
}

// Delimited reports whether the Format is text that may have a header.
func (f *Format) Delimited() bool { return f.Kind == CSV || f.Kind == TSV }

// Typed reports whether its files are binary, and read whole.
func (f *Format) Typed() bool { return f.Kind == Avro || f.Kind == Parquet }

// Fields returns the fields of an event, by name.
func (f *Format) Fields() map[string]value.Field {
	if f.Access != nil {
		return f.Access.Fields()
	}
	fields := map[string]value.Field{}
	for slot, field := range f.Declared {
		fields[field.Name] = value.Field{Type: field.Type, Slot: slot}
	}
	return fields
}

// String spells all that decides how a file is read.
func (f *Format) String() string {
	if f.Access != nil {
		return f.Access.String()
	}
	text := fmt.Sprint(f.Kind, f.Declared, f.Text)
	if f.Null != nil {
		text += " null " + *f.Null
	}
	if f.Header != nil {
		text += fmt.Sprint(" header ", *f.Header)
	}
	return text
}

// Advice says what to do about a file with these rejected lines.
func (f *Format) Advice(rejected [][]byte) string {
	all := bytes.Join(rejected, nil)
	switch {
	case f.Access != nil:
		return f.Access.Advice(rejected)
	case f.Typed():
	case rowfile.IsTyped(all[:min(8, len(all))]):
		return "it is Avro or Parquet: set `format` to that"
	case bytes.IndexByte(all, 0) >= 0:
		return "it is not UTF-8 text: save it as UTF-8"
	case f.Kind == JSON && slices.ContainsFunc(rejected, func(line []byte) bool { return len(bytes.Trim(line, "[{ \t")) == 0 }):
		return "write one object on each line, as `jq -c` does"
	case f.Delimited():
		return "check `fields`, `delimiter`, `quote`, `escape` and `null`"
	}
	return "check `format` and `fields`"
}

// A verdict is what a parser makes of a line.
type verdict uint8

const (
	parsed verdict = iota
	rejected
	skipped    // it holds no event
	unfinished // it goes on in the next
)

// A parser fills a Record from lines.
type parser interface {
	parse(line []byte) verdict
	// reason says why the last line was rejected.
	reason() string
}

type accessParser struct{ *logformat.Parser }

func (p accessParser) reason() string { return p.Reason() }

func (p accessParser) parse(line []byte) verdict {
	if p.Parse(line) {
		return parsed
	}
	return rejected
}

// converters returns one for each of the wanted slots, which all fill a new Record.
func (f *Format) converters(wanted []int, zone *time.Location) (all []*converter, record *value.Record) {
	record = &value.Record{Text: make([][]byte, len(f.Declared)), Number: make([]int64, len(f.Declared))}
	for slot, field := range f.Declared {
		if slices.Contains(wanted, slot) {
			all = append(all, &converter{Field: field, slot: slot, record: record, times: timeReader{zone: zone, layout: field.Layout}})
		}
	}
	return all, record
}

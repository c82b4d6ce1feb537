package events

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"

	"logmill/internal/input"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// A Sink takes what a Reader finds. An offset is where a line starts or, in a typed file, the number of a record.
type Sink struct {
	// Event is called when the Reader's Record holds one.
	Event  func(line []byte, offset int64)
	Reject func(line []byte, offset int64, reason string)
	// Block is called after each n bytes. Its error stops the Reader.
	Block func(n int) error
}

// A Reader belongs to one goroutine.
type Reader struct {
	Record *value.Record
	// Lines counts all, and Blank those that hold no event. A record over several lines is one.
	Lines, Blank int64

	sink      Sink
	format    *Format
	wanted    []*converter
	parser    parser
	delimited *delimitedParser // the same, if it is one
	lines     input.Reader
	// open holds the lines of a record that has yet to end.
	open []heldLine
}

type heldLine struct {
	text   []byte
	offset int64
}

// NewReader returns a Reader of the wanted slots. Times without an offset are in zone. The Digest may be nil.
func (f *Format) NewReader(wanted []int, zone *time.Location, digest *input.Digest, sink Sink) *Reader {
	r := &Reader{sink: sink, format: f}
	r.lines = input.Reader{Line: r.line, Block: sink.Block, Digest: digest}
	r.wanted, r.Record = f.converters(wanted, zone)
	switch {
	case f.Access != nil:
		access := f.Access.NewParser(wanted, zone)
		r.parser, r.Record = accessParser{access}, &access.Record
	case f.Kind == JSON:
		r.parser = newJSONParser(r.wanted)
	case f.Delimited():
		r.delimited = &delimitedParser{format: f, wanted: r.wanted}
		r.parser = r.delimited
	}
	return r
}

// ErrStraddled reports a record that goes on past the end of a piece, so that the next piece will be misread.
var ErrStraddled = errors.New("a record crosses the end of a piece")

// ReadRange reads the events of a Range, and returns the offset that it reached.
func (r *Reader) ReadRange(files *storage.FS, part input.Range) (end int64, err error) {
	if r.begin(part.Header); r.format.Typed() {
		return r.readTyped(files, part)
	}
	end, err = r.lines.ReadRange(files, part)
	switch {
	case err != nil || len(r.open) == 0:
	case part.End != input.ToEnd && !part.Unsplit:
		err = ErrStraddled
	case part.Live:
		end, r.open = r.open[0].offset, nil
	}
	return end, cmp.Or(err, r.finish())
}

// ReadAll reads the events of a stream of lines.
func (r *Reader) ReadAll(stream io.Reader) error {
	if r.begin(nil); r.format.Typed() {
		return errors.New("Avro and Parquet cannot come as lines: run the job with --engine hadoop") //nolint:staticcheck // a name
	}
	err := r.lines.ReadAll(stream)
	return cmp.Or(err, r.finish())
}

func (r *Reader) begin(header []byte) {
	if r.Lines, r.Blank, r.open = 0, 0, nil; r.delimited != nil {
		r.delimited.begin(header)
	}
}

func (r *Reader) finish() error {
	for len(r.open) > 0 {
		r.giveUp()
	}
	if r.delimited != nil {
		return r.delimited.unreadable
	}
	return nil
}

// Joining files leaves byte-order marks within them, and truncating one under its writer leaves NULs.
func trimDebris(line []byte) []byte { return bytes.TrimLeft(line, "\uFEFF\x00") }

// keptOfLongLine is how much of a line that is too long is kept.
const keptOfLongLine = 4 << 10

func (r *Reader) line(line []byte, offset int64) {
	if len(r.open) > 0 {
		r.goOn(line, offset)
		return
	}
	r.Lines++
	if len(line) > input.MaxLine {
		r.sink.Reject(line[:keptOfLongLine], offset, "the line is longer than 1 MiB; only its start is kept")
		return
	}
	if len(line) == 0 || line[0] <= '#' || line[0] == 0xEF {
		line = trimDebris(line)
		if text := bytes.TrimSpace(line); len(text) == 0 || text[0] == '#' && r.delimited == nil {
			r.Blank++
			return
		}
	}
	switch r.parser.parse(line) {
	case parsed:
		r.sink.Event(line, offset)
	case rejected:
		r.sink.Reject(line, offset, r.parser.reason())
	case skipped:
		r.Blank++
	case unfinished:
		r.Lines, r.open = r.Lines-1, []heldLine{{bytes.Clone(line), offset}}
	}
}

// maxRecordLines bounds how far a stray quote can reach.
const maxRecordLines = 1000

// goOn adds a line to the open record.
func (r *Reader) goOn(line []byte, offset int64) {
	r.open = append(r.open, heldLine{bytes.Clone(line), offset})
	if len(r.open) > maxRecordLines || offset+int64(len(line))-r.open[0].offset > input.MaxLine {
		r.giveUp()
		return
	}
	if text := r.format.Text; text.Escape == "" && !bytes.Contains(line, []byte(text.Quote)) {
		return
	}
	var record []byte
	for _, held := range r.open {
		record = append(append(record, held.text...), '\n')
	}
	switch record = record[:len(record)-1]; r.parser.parse(record) {
	case parsed:
		offset, r.Lines, r.open = r.open[0].offset, r.Lines+1, nil
		r.sink.Event(record, offset)
	case rejected, skipped:
		r.giveUp()
	}
}

// giveUp rejects the first line of the open record, and reads the others afresh.
func (r *Reader) giveUp() {
	open := r.open
	r.Lines, r.open = r.Lines+1, nil
	r.sink.Reject(open[0].text, open[0].offset, "it opens a quote or ends in an escape, and the lines that follow do not make it a record")
	for _, held := range open[1:] {
		r.line(held.text, held.offset)
	}
}

// Header returns the lines at the start of a file that show how to read any later piece of it.
func Header(files *storage.FS, part input.Range) (header []byte) {
	const most = 64 << 10
	enough := errors.New("enough")
	var stop error
	lines := input.Reader{
		Line: func(line []byte, _ int64) {
			if line = trimDebris(line); stop == nil && len(line) > 0 && len(header) < most {
				if header = append(append(header, line...), '\n'); !isPreamble(line) && !isTitle(line) {
					stop = enough
				}
			}
		},
		Block: func(int) error { return stop },
	}
	part.Start, part.End = 0, input.ToEnd
	_, _ = lines.ReadRange(files, part) // its reader will meet any fault
	return header
}

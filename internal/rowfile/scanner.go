package rowfile

import (
	"bytes"
	"errors"
	"fmt"
)

// A TextFormat says how text is delimited. Each mark is one character, or empty if there is none.
type TextFormat struct {
	Field string
	// Record ends a record, as LF, CRLF and CR always do.
	Record        string
	Quote, Escape string
	// QuoteAll requires every field that is not empty to be enclosed.
	QuoteAll bool
	// MySQLEscapes reads an escaped n as a line feed, and so on, as LOAD DATA does.
	MySQLEscapes bool
	// QuotedIsText keeps an enclosed field from being NULL, as COPY does.
	QuotedIsText bool
	// NullsChosen says that the user has said how NULL is spelt, so that \N can be text.
	NullsChosen bool
}

// A scanner takes delimited records apart.
type scanner struct {
	TextFormat
	special [256]bool // the bytes with which a mark can start
	data    []byte
	pos     int
	line    int64 // that pos is on

	// fields and raws are those of the last record, with and without their quotes and escapes undone.
	fields, raws [][]byte
	raw          []byte
	scratch      []byte
}

func newScanner(format TextFormat, data []byte, line int64) *scanner {
	s := &scanner{TextFormat: format, data: data, line: line}
	if s.Escape == s.Quote { // that means doubling, which is always understood
		s.Escape = ""
	}
	for _, mark := range []string{"\n", "\r", s.Field, s.Record, s.Quote, s.Escape} {
		if mark != "" {
			s.special[mark[0]] = true
		}
	}
	return s
}

func (s *scanner) at(mark string) bool {
	return mark != "" && s.pos < len(s.data) && s.data[s.pos] == mark[0] && (len(mark) == 1 || bytes.HasPrefix(s.data[s.pos:], []byte(mark)))
}

func (s *scanner) skipPlain() {
	data, pos := s.data, s.pos
	for pos < len(data) && !s.special[data[pos]] {
		pos++
	}
	s.pos = pos
}

func (s *scanner) atLineEnd() bool {
	return s.pos == len(s.data) || s.data[s.pos] == '\n' || s.data[s.pos] == '\r'
}

func (s *scanner) atFieldEnd() bool { return s.at(s.Field) || s.atLineEnd() || s.at(s.Record) }

// step passes one byte, counting the line that it may end.
func (s *scanner) step() {
	c := s.data[s.pos]
	if s.pos++; c == '\n' || c == '\r' && !s.at("\n") {
		s.line++
	}
}

// next reads a record. After a fault it has still moved on to the next.
func (s *scanner) next() (fault error) {
	s.fields, s.raws, s.scratch = s.fields[:0], s.raws[:0], s.scratch[:0]
	start := s.pos
	for {
		var field []byte
		from := s.pos
		switch {
		case s.at(s.Quote):
			field, fault = s.quoted()
		case s.QuoteAll && !s.atFieldEnd() && !s.at(s.Escape):
			fault = fmt.Errorf("it is not enclosed in %s: use --input-optionally-enclosed-by", s.Quote)
		default:
			field = s.bare()
		}
		if s.fields, s.raws = append(s.fields, field), append(s.raws, s.data[from:s.pos]); fault != nil {
			for !s.atLineEnd() && !s.at(s.Record) {
				s.pos++
			}
			fault = fmt.Errorf("field %d: %w", len(s.fields), fault)
			break
		}
		if !s.at(s.Field) {
			break
		}
		s.pos += len(s.Field)
	}
	s.raw = s.data[start:s.pos]
	s.endRecord()
	return fault
}

func (s *scanner) endRecord() {
	switch {
	case s.pos == len(s.data):
	case s.at("\r\n"):
		s.pos, s.line = s.pos+2, s.line+1
	case s.atLineEnd():
		s.step()
	default:
		s.pos += len(s.Record)
	}
}

func (s *scanner) bare() []byte {
	text := pieces{scanner: s, from: s.pos, start: -1}
	for s.skipPlain(); ; s.skipPlain() {
		switch {
		case s.at(s.Escape):
			text.drop(len(s.Escape))
			if !s.atLineEnd() || s.MySQLEscapes {
				text.escaped()
			}
		case s.atFieldEnd():
			return text.end()
		default:
			s.pos++
		}
	}
}

var errUnclosed = errors.New("its quote is never closed: close it, or escape it if it is part of the text")

func (s *scanner) quoted() ([]byte, error) {
	s.pos += len(s.Quote)
	text := pieces{scanner: s, from: s.pos, start: -1}
	for s.skipPlain(); s.pos < len(s.data); s.skipPlain() {
		switch {
		case s.at(s.Escape):
			text.drop(len(s.Escape))
			text.escaped()
		case !s.at(s.Quote):
			s.step()
		case bytes.HasPrefix(s.data[s.pos+len(s.Quote):], []byte(s.Quote)):
			text.drop(len(s.Quote))
			s.pos += len(s.Quote)
		default:
			field := text.end()
			if s.pos += len(s.Quote); !s.atFieldEnd() {
				return nil, fmt.Errorf("its closing %s is not followed by a delimiter: double or escape a %[1]s within text", s.Quote)
			}
			return field, nil
		}
	}
	return nil, errUnclosed
}

// pieces is a field's text. It is copied only if some of it has to be dropped.
type pieces struct {
	*scanner
	from  int // in data, of what has not been copied
	start int // in scratch, or -1
}

func (p *pieces) drop(n int) {
	if p.start < 0 {
		p.start = len(p.scratch)
	}
	p.scratch = append(p.scratch, p.data[p.from:p.pos]...)
	p.pos += n
	p.from = p.pos
}

// escaped takes the next byte for text.
func (p *pieces) escaped() {
	const letters, meanings = "0bnrtZ", "\x00\b\n\r\t\x1a"
	if p.pos == len(p.data) {
		return
	}
	if i := bytes.IndexByte([]byte(letters), p.data[p.pos]); i >= 0 && p.MySQLEscapes {
		p.drop(1)
		p.scratch = append(p.scratch, meanings[i])
		return
	}
	p.step()
}

func (p *pieces) end() []byte {
	if p.start < 0 {
		return p.data[p.from:p.pos]
	}
	p.drop(0)
	return p.scratch[p.start:]
}

// A Splitter takes one record at a time apart.
type Splitter struct{ s *scanner }

// NewSplitter returns a Splitter for one goroutine.
func NewSplitter(format TextFormat) Splitter { return Splitter{newScanner(format, nil, 0)} }

// ErrUnfinished reports a record that goes on in the next line.
var ErrUnfinished = errUnclosed

// Split returns the fields of a record, with and without their quotes and escapes undone. They are valid until the next call.
func (p Splitter) Split(record []byte) (fields, raws [][]byte, fault error) {
	s := p.s
	s.data, s.pos = record, 0
	if fault = s.next(); fault == nil && s.Escape != "" && (len(record)-len(bytes.TrimRight(record, s.Escape)))/len(s.Escape)%2 == 1 {
		fault = ErrUnfinished
	}
	return s.fields, s.raws, fault
}

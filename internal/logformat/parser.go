package logformat

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"logmill/internal/value"
)

// maxGuesses bounds the ends that are tried for a line's unquoted text, which keeps parsing linear.
const maxGuesses = 64

// A Parser reads lines of one format into its Record.
type Parser struct {
	// Record holds the wanted fields of the last line parsed, and all its numbers.
	Record value.Record

	format    *Format
	lead      literal
	steps     []step
	zone      *time.Location
	days      [256]day
	unescaped []byte
	guesses   int
	// The furthest that the last line got.
	failedStep, failedAt int
}

// A step reads one variable.
type step struct {
	scan   scan
	shape  shape
	stop   byte // the byte that ends a word
	wanted bool
	slot   int
	after  literal
	typ    value.Type
	scale  int

	layouts  []string
	shortest int
	lastText string
	lastTime int64
}

// NewParser returns a Parser that extracts the text of the wanted slots. Times without an offset are in zone.
func (f *Format) NewParser(wanted []int, zone *time.Location) *Parser {
	p := &Parser{
		Record: value.Record{Text: make([][]byte, f.slots), Number: make([]int64, f.slots)},
		format: f, lead: newLiteral(f.lead), zone: zone,
	}
	for i, v := range f.variables {
		s := step{scan: v.scan, shape: v.shape, stop: ' ', slot: v.slot, after: newLiteral(v.after), typ: v.typ, scale: v.scale}
		s.wanted = v.typ.Kind == value.Text && slices.ContainsFunc(wanted, func(slot int) bool {
			return slot >= v.slot && slot <= v.slot+len(partNames[v.shape])
		})
		switch {
		case v.scan == scanHost:
			s.stop = (f.variables[i+1].after + " ")[0]
		case v.after != "":
			s.stop = v.after[0]
		case i+1 < len(f.variables):
			s.stop = '/'
		}
		switch v.scan {
		case scanLogTime:
			s.layouts, s.shortest = looseLayouts, zoneAt-1
			if s.stop == ' ' { // the offset must not be taken for the next field
				s.shortest = zoneAt + 1
			}
		case scanLayoutTime:
			s.layouts, s.shortest = []string{v.layout}, shortestTime(v.layout)
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// Parse reports whether the line fits the format, and if so fills the Record.
func (p *Parser) Parse(line []byte) bool {
	p.unescaped, p.guesses, p.failedStep, p.failedAt = p.unescaped[:0], maxGuesses, -1, 0
	return p.lead.at(line, 0) && p.match(line, len(p.lead.text), 0)
}

// match reads the steps from first on, starting at line[pos].
func (p *Parser) match(line []byte, pos, first int) bool {
	steps := p.steps
	for i := first; i < len(steps); i++ {
		s, rest := &steps[i], line[pos:]
		var n int
		switch s.scan {
		case scanWord:
			if n = wordLen(rest, s.stop); n == 0 && s.stop == ' ' {
				n = -1
			}
		case scanQuoted:
			if n = bytes.IndexByte(rest, '"'); n > 0 && rest[n-1] == '\\' {
				n = quotedLen(rest)
			}
		case scanFree:
			if n = 1; len(rest) < 2 || rest[0] != '-' || rest[1] != s.stop || s.after.size == 0 || !s.after.at(rest, 1) {
				return p.guess(line, pos, i)
			}
		case scanHost:
			n = bytes.LastIndexByte(rest[:wordLen(rest, s.stop)], ':')
		case scanList:
			n = listLen(rest, s.stop)
		case scanInt:
			var number int64
			if number, n = value.ScanDigits(rest); n == 0 || n > s.typ.Width {
				number, n = value.Missing, missingLen(rest, s.stop)
			}
			p.Record.Number[s.slot] = number
		case scanDecimal:
			p.Record.Number[s.slot], n = scanSeconds(rest, s.scale, s.stop)
		case scanLogTime:
			micros, ok := p.logTime(rest)
			if n = len(logTimeLayout); !ok {
				micros, n = p.scanCalendarTime(s, rest)
			}
			p.Record.Number[s.slot] = micros
		case scanLayoutTime:
			p.Record.Number[s.slot], n = p.scanCalendarTime(s, rest)
		case scanEpochTime:
			if p.Record.Number[s.slot], n = value.ScanDecimal(rest, s.scale); n == 0 || p.Record.Number[s.slot] > value.LatestTime {
				n = -1
			}
		}
		if n < 0 || !s.after.at(rest, n) {
			return p.fail(i, pos)
		}
		if s.wanted {
			p.extract(s, rest[:n])
		}
		pos += n + s.after.size
	}
	if pos == len(line) || p.format.open && line[pos] <= ' ' || len(bytes.TrimSpace(line[pos:])) == 0 {
		return true
	}
	return p.fail(len(steps), pos)
}

// guess reads unquoted text, which may itself hold what follows it, by trying each end in turn.
func (p *Parser) guess(line []byte, pos, i int) bool {
	s, rest := &p.steps[i], line[pos:]
	// No name starts so. The line has more leading fields than the format, which would all shift unnoticed.
	if s.shape == user && bytes.HasPrefix(rest, []byte("- ")) && s.after.size > 0 {
		return p.fail(i, pos)
	}
	for n := s.after.index(rest, 0); n >= 0 && p.guesses > 0; n = s.after.index(rest, n+1) {
		p.guesses--
		if p.match(line, pos+n+s.after.size, i+1) {
			if s.wanted {
				p.extract(s, rest[:n])
			}
			return true
		}
	}
	return p.fail(i, pos)
}

func (p *Parser) fail(step, pos int) bool {
	if step > p.failedStep {
		p.failedStep, p.failedAt = step, pos
	}
	return false
}

// Reason says why the last line did not parse.
func (p *Parser) Reason() string {
	switch p.failedStep {
	case -1:
		return fmt.Sprintf("expected the line to start with '%s'", p.format.lead)
	case len(p.steps):
		return fmt.Sprintf("column %d: expected the end of the line", p.failedAt+1)
	}
	v := p.format.variables[p.failedStep]
	reason := fmt.Sprintf("column %d: expected %s (%s)", p.failedAt+1, commonName(v.name), v.typ.Kind)
	if v.after != "" {
		reason += fmt.Sprintf(", then '%s'", v.after)
	}
	return reason
}

// commonName returns the name by which jobs usually know a variable.
func commonName(name string) string {
	for alias, sources := range aliases {
		if slices.Contains(sources, name) {
			return alias
		}
	}
	return name
}

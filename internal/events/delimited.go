package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/input"
	"logmill/internal/rowfile"
)

// A delimitedParser reads CSV and its kin. The first line of each file shows where its fields are.
type delimitedParser struct {
	format *Format
	wanted []*converter
	layout
	failure error
	// unreadable is set if the header shows that the file is not the job's.
	unreadable error
}

type layout struct {
	splitter rowfile.Splitter
	// places gives the field of each wanted one, among width.
	places []int
	width  int
	header []byte
	// padded says that the header has a space after each delimiter, which is then no part of a value.
	padded bool
	// known is false until a line has shown the layout.
	known bool
}

func (p *delimitedParser) splitterFor(delimiter string) rowfile.Splitter {
	text := p.format.Text
	text.Field = delimiter
	return rowfile.NewSplitter(text)
}

// delimiters lists the one that is expected, and if the job names none, those that spreadsheets and Hive use instead.
func (p *delimitedParser) delimiters() []string {
	if p.format.Text.Field != "" {
		return []string{p.format.Text.Field}
	}
	all := []string{map[Kind]string{CSV: ",", TSV: "\t"}[p.format.Kind]}
	for _, other := range rowfile.Delimiters {
		all = append(all, other[0])
	}
	return all
}

// begin starts a file, given the lines at its start if they will not be read again.
func (p *delimitedParser) begin(header []byte) {
	p.layout, p.unreadable = layout{splitter: p.splitterFor(p.delimiters()[0]), width: len(p.format.Declared)}, nil
	for _, c := range p.wanted {
		p.places = append(p.places, c.slot)
	}
	for line := range bytes.Lines(header) {
		if !p.known {
			p.learn(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
}

// isPreamble reports whether a line may come before the one that shows the layout.
func isPreamble(line []byte) bool {
	return len(bytes.Trim(line, ",;| \t")) == 0 || line[0] == '#' || len(line) == len("sep=;") && bytes.HasPrefix(line, []byte("sep="))
}

// isTitle reports whether only the first of three or more cells is filled, as a spreadsheet may have above its header.
func isTitle(line []byte) bool {
	text := bytes.TrimRight(line, ",;|\t")
	return len(line)-len(text) >= 2 && !bytes.Contains(text, line[len(line)-1:])
}

// learn looks at a line that may be a header, even if it is a comment.
func (p *delimitedParser) learn(line []byte) {
	declared, comment := len(p.format.Declared), isPreamble(line)
	var plausible *layout
	for _, delimiter := range p.delimiters() {
		splitter := p.splitterFor(delimiter)
		fields, _, fault := splitter.Split(bytes.TrimLeft(line, "#"))
		if fault == nil && p.takeHeader(splitter, fields, line) {
			return
		}
		if fault == nil && (plausible == nil && len(fields) >= declared || len(fields) == declared && plausible.width != declared) {
			plausible = &layout{splitter: splitter, places: p.places, width: len(fields)}
		}
	}
	if comment {
		return
	}
	if plausible != nil {
		p.layout = *plausible
	}
	if p.known = !isTitle(line); p.known && p.format.Header != nil && *p.format.Header { // its names are not the job's
		p.header = bytes.Clone(line)
	}
}

// takeHeader reports whether the fields name all that are wanted, or so many that they can be no data.
func (p *delimitedParser) takeHeader(splitter rowfile.Splitter, fields [][]byte, line []byte) bool {
	place := func(name string) int {
		if i := slices.IndexFunc(fields, func(field []byte) bool { return string(field) == name }); i >= 0 {
			return i
		}
		return slices.IndexFunc(fields, func(field []byte) bool { return strings.EqualFold(strings.Trim(string(field), ` "`), name) })
	}
	named := 0
	for _, field := range p.format.Declared {
		named += min(place(field.Name)+1, 1)
	}
	if p.format.Header != nil && !*p.format.Header || 2*named <= len(p.format.Declared) && named < 2 {
		return false
	}
	p.layout = layout{splitter: splitter, width: len(fields), header: bytes.Clone(line), known: true}
	p.padded = len(fields) > 1 && !slices.ContainsFunc(fields[1:], func(field []byte) bool { return !bytes.HasPrefix(field, []byte(" ")) })
	for _, c := range p.wanted {
		if p.places = append(p.places, place(c.Name)); place(c.Name) < 0 {
			p.unreadable = &input.ContentError{Reason: fmt.Sprintf("its header, %.200q, has no field %s: mend that name in `fields`", line, c.Name)}
		}
	}
	return true
}

func (p *delimitedParser) reason() string { return p.failure.Error() }

func (p *delimitedParser) parse(line []byte) verdict {
	if !p.known {
		p.learn(line)
	}
	if bytes.Equal(line, p.header) || p.unreadable != nil { // files that are joined repeat it
		return skipped
	}
	fields, raws, fault := p.splitter.Split(line)
	if len(line) < len(fields) { // a spreadsheet's empty row
		return skipped
	}
	switch p.failure = cmp.Or(fault, p.checkWidth(fields)); {
	case p.failure == nil:
		p.failure = p.fill(fields, raws)
	case errors.Is(fault, rowfile.ErrUnfinished) && line[0] != '#':
		return unfinished
	}
	if p.failure == nil {
		return parsed
	} else if isPreamble(line) { // but a value may start with # too
		return skipped
	}
	return rejected
}

func (p *delimitedParser) checkWidth(fields [][]byte) error {
	if len(fields) == p.width || p.header == nil && len(fields) == len(p.format.Declared) ||
		len(fields) > p.width && !slices.ContainsFunc(fields[p.width:], func(field []byte) bool { return len(field) > 0 }) {
		return nil
	}
	return fmt.Errorf("it has %d fields, where %d are expected", len(fields), p.width)
}

func (p *delimitedParser) fill(fields, raws [][]byte) error {
	null := rowfile.Null
	if p.format.Null != nil {
		null = *p.format.Null
	}
	for i, c := range p.wanted {
		field, raw := fields[p.places[i]], raws[p.places[i]]
		if p.padded && len(raw) > 0 && raw[0] == ' ' {
			if field, raw = field[1:], raw[1:]; len(field) > 1 && field[0] == '"' && field[len(field)-1] == '"' {
				field = bytes.ReplaceAll(field[1:len(field)-1], []byte(`""`), []byte(`"`))
			}
		}
		if string(raw) == null {
			c.clear()
		} else if err := c.set(field); err != nil {
			return err
		}
	}
	return nil
}

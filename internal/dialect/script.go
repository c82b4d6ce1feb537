package dialect

import (
	"bytes"
	"context"

	"logmill/internal/rowfile"
)

// A Literal is what stands before and after a field to make it one.
// The field's escapes must be those of the database's strings.
type Literal struct{ Before, After string }

// appendLiterals appends a row as a bracketed list.
func appendLiterals(dst, row []byte, literals []Literal) []byte {
	if bytes.IndexByte(row, '\'') >= 0 {
		row = bytes.ReplaceAll(row, []byte("'"), []byte("''"))
	}
	dst = append(dst, '(')
	for _, literal := range literals {
		var field []byte
		if field, row = rowfile.CutField(row); rowfile.IsNull(field) {
			dst = append(dst, "NULL,"...)
		} else {
			dst = append(append(append(append(dst, literal.Before...), field...), literal.After...), ',')
		}
	}
	dst[len(dst)-1] = ')'
	return dst
}

// StatementSize is where a longer statement stops being faster.
const StatementSize = 64 << 10

// A Script runs rows as literals, in as few round trips as StatementSize allows.
type Script struct {
	// A statement is Start, then rows joined by Between, then End.
	Start, Between, End string
	// Literals has one for each column.
	Literals []Literal
}

// Run runs it.
func (t Script) Run(ctx context.Context, s *Session, rows rowfile.Rows) error {
	statement, sent := []byte(t.Start), 0
	for row := range rows.All {
		statement = appendLiterals(statement, row, t.Literals)
		if sent++; len(statement) < StatementSize && sent < rows.Count {
			statement = append(statement, t.Between...)
			continue
		}
		if _, err := s.SQL().ExecContext(ctx, string(append(statement, t.End...))); err != nil {
			return err
		}
		statement = statement[:len(t.Start)]
	}
	return nil
}

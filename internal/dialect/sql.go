package dialect

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// DoubleQuote quotes a name as standard SQL does.
func DoubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Standard holds the parts of a Dialect that most databases share.
type Standard struct{}

// Quote implements Dialect.
func (Standard) Quote(name string) string { return DoubleQuote(name) }

// Placeholder implements Dialect.
func (Standard) Placeholder(int, value.Kind) string { return "?" }

// Fold implements Dialect.
func (Standard) Fold(name string) string { return name }

// Savepoint implements Dialect.
func (Standard) Savepoint(name string) (set, undo, release string) {
	return "SAVEPOINT " + name, "ROLLBACK TO SAVEPOINT " + name, "RELEASE SAVEPOINT " + name
}

// Some implements Dialect.
func (Standard) Some(n int, selection, clauses string) string {
	return fmt.Sprintf("SELECT %s %s LIMIT %d", selection, clauses, n)
}

// List quotes names and joins them with commas.
func List(d Dialect, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// Define returns a column's definition, given its type.
func Define(d Dialect, c Column, typ string) string {
	if !c.Nullable {
		typ += " NOT NULL"
	}
	return d.Quote(c.Name) + " " + typ
}

// Definitions returns the bracketed part of a CREATE TABLE statement.
func Definitions(d Dialect, t *Table, typeOf func(Column) string) string {
	var lines []string
	for _, c := range t.Columns {
		lines = append(lines, Define(d, c, typeOf(c)))
	}
	if len(t.Unique) > 0 {
		lines = append(lines, "PRIMARY KEY ("+List(d, t.Unique[0].Columns)+")")
	}
	return "(\n  " + strings.Join(lines, ",\n  ") + "\n)"
}

// Qualified returns a table's quoted name.
func Qualified(d Dialect, t *Table) string {
	if t.Schema == "" {
		return d.Quote(t.Name)
	}
	return d.Quote(t.Schema) + "." + d.Quote(t.Name)
}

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

// KeyBytes returns the most that columns can take in an index, given the overhead of a text and the size of any other value.
func KeyBytes(columns []Column, perText, perOther int) (size int) {
	for _, c := range columns {
		if c.Kind == value.Text {
			size += utf8.UTFMax*c.Width + perText
		} else {
			size += perOther
		}
	}
	return size
}

// DefineAdded is Define for a column that rows already there will get.
func DefineAdded(d Dialect, c Column, typ string) string {
	if c.Nullable {
		return Define(d, c, typ)
	}
	return Define(d, c, typ) + " DEFAULT " + Filler(c)
}

// Filler returns the literal for a column's missing value, or its sum of none.
func Filler(c Column) string {
	if c.Kind == value.Text {
		return "'-'"
	}
	return fmt.Sprintf("'%s'", c.AppendNumber(nil, 0))
}

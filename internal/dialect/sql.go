package dialect

import (
	"fmt"
	"strings"
	"unicode/utf8"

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

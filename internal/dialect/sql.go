package dialect

import (
	"fmt"
	"strings"
)

// DoubleQuote quotes a name as standard SQL does.
func DoubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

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
	lines = append(lines, "PRIMARY KEY ("+List(d, t.Unique[0].Columns)+")")
	return "(\n  " + strings.Join(lines, ",\n  ") + "\n)"
}

// Keys returns the names of the columns that a Write matches on.
func (w *Write) Keys() (names []string) {
	for i, merge := range w.Merges {
		if merge == Key {
			names = append(names, w.Columns[i].Name)
		}
	}
	return names
}

// Assignments returns the `column = value` list that merges a row. Old and fresh are formats that turn a quoted
// name into the row's present value and the incoming one, and add spells an addition.
func (w *Write) Assignments(d Dialect, old, fresh string, add func(c Column, a, b string) string) string {
	var list []string
	for i, c := range w.Columns {
		name := d.Quote(c.Name)
		a, b := fmt.Sprintf(old, name), fmt.Sprintf(fresh, name)
		merged := b
		switch w.Merges[i] {
		case Key:
			continue
		case Add:
			if c.Nullable {
				a, b = "COALESCE("+a+", 0)", "COALESCE("+b+", 0)"
			}
			merged = add(c, a, b)
		case Least:
			merged = fmt.Sprintf("CASE WHEN %s IS NULL OR %s < %[1]s THEN %[2]s ELSE %[1]s END", a, b)
		case Greatest:
			merged = fmt.Sprintf("CASE WHEN %s IS NULL OR %s > %[1]s THEN %[2]s ELSE %[1]s END", a, b)
		}
		list = append(list, name+" = "+merged)
	}
	return strings.Join(list, ", ")
}

// Plus is the addition of databases that report an overflow.
func Plus(_ Column, a, b string) string { return a + " + " + b }

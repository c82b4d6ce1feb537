package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Target returns the table's quoted name, with the list of the columns that are written.
func (w *Write) Target(d Dialect) string {
	return fmt.Sprintf("%s (%s)", Qualified(d, w.Table), List(d, Names(w.Columns)))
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

// Stored returns the written columns with the table's own types, of which a job's may be narrower.
// The columns of a table that was designed, not described, are declared by typeOf.
func (w *Write) Stored(typeOf func(Column) string) []Column {
	columns := make([]Column, len(w.Columns))
	for i, c := range w.Columns {
		if columns[i], _ = w.Table.Column(c.Name); columns[i].Declared == "" {
			columns[i].Declared = typeOf(c)
		}
	}
	return columns
}

// Indexed reports whether the table has an index that helps to find a key.
func (w *Write) Indexed() bool {
	return slices.ContainsFunc(w.Table.Indexed, Index{Columns: w.Keys()}.Has)
}

// Native reports whether an INSERT that yields to a duplicate would make a right Upsert: a unique index is on the keys,
// no other can be the one that a row collides with, and a row is whole enough to insert.
func (w *Write) Native() bool {
	keys, written := w.Keys(), Index{Columns: Names(w.Columns)}
	return w.Mode == Upsert &&
		slices.ContainsFunc(w.Table.Unique, func(index Index) bool { return index.Is(keys) }) &&
		!slices.ContainsFunc(w.Table.Unique, func(index Index) bool {
			return (!index.Covers(keys) || index.Inexact != "") && !slices.ContainsFunc(w.Table.Columns, func(c Column) bool {
				return index.Has(c.Name) && c.Is(Serial) && !written.Has(c.Name)
			})
		}) &&
		!slices.ContainsFunc(w.Table.Columns, func(c Column) bool { return !c.Is(Optional) && !written.Has(c.Name) })
}

// A Spelling says how a statement writes an assignment. Each of its formats takes a quoted name.
type Spelling struct {
	// Column is what is assigned to, Old its present value, and Fresh the incoming one.
	Column, Old, Fresh string
	// Add, if set, replaces the plus sign.
	Add func(c Column, a, b string) string
	// KeepKeys says that the statement may not assign to what it matches on.
	KeepKeys bool
}

// Assignments returns the `column = value` list that merges a row. It is never empty.
func (w *Write) Assignments(d Dialect, how Spelling) string {
	name := d.Quote(w.Columns[0].Name)
	return cmp.Or(w.Changes(d, how), fmt.Sprintf(how.Column, name)+" = "+fmt.Sprintf(how.Old, name))
}

// Changes is Assignments, but is empty if there are only keys.
func (w *Write) Changes(d Dialect, how Spelling) string {
	var list []string
	for i, c := range w.Columns {
		name := d.Quote(c.Name)
		a, b := fmt.Sprintf(how.Old, name), fmt.Sprintf(how.Fresh, name)
		merged := b
		switch w.Merges[i] {
		case Key:
			// The incoming row wins whole, even in how it spells its key.
			if c.Equality == Exact || w.Mode != Upsert || how.KeepKeys {
				continue
			}
		case Add:
			if c.Nullable {
				a, b = "COALESCE("+a+", 0)", "COALESCE("+b+", 0)"
			}
			if merged = a + " + " + b; how.Add != nil {
				merged = how.Add(c, a, b)
			}
		case Least:
			merged = fmt.Sprintf("CASE WHEN %s IS NULL OR %s < %[1]s THEN %[2]s ELSE %[1]s END", a, b)
		case Greatest:
			merged = fmt.Sprintf("CASE WHEN %s IS NULL OR %s > %[1]s THEN %[2]s ELSE %[1]s END", a, b)
		}
		list = append(list, fmt.Sprintf(how.Column, name)+" = "+merged)
	}
	return strings.Join(list, ", ")
}

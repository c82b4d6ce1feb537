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

// OrderColumn numbers the rows of a Stage as they came.
const OrderColumn = "logmill_row"

// A Stage is a temporary table through which a Write is made with set-based statements.
// In those, it is called s and the target t.
type Stage struct {
	Dialect
	*Write
	// Name is ready to put in a statement.
	Name string
}

func (s Stage) eachKey(format, separator string) string {
	var terms []string
	for _, key := range s.Keys() {
		terms = append(terms, fmt.Sprintf(format, s.Quote(key)))
	}
	return strings.Join(terms, separator)
}

// On returns the condition on which a staged row matches one of the target.
func (s Stage) On() string { return s.eachKey("t.%s = s.%[1]s", " AND ") }

// Winners returns the staged rows, leaving out each that a later one with its key would overwrite.
// The database decides which keys are the same; one with a NULL is the same as no other.
func (s Stage) Winners(distinct bool) string {
	if distinct {
		return s.Name + " s"
	}
	return fmt.Sprintf("(SELECT * FROM (SELECT a.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) AS logmill_rank FROM %s a) b "+
		"WHERE logmill_rank = 1 OR %s) s", s.eachKey("%s", ", "), OrderColumn, s.Name, s.eachKey("%s IS NULL", " OR "))
}

// Unmatched returns the FROM and WHERE clauses that keep those of the rows that the target lacks.
func (s Stage) Unmatched(rows string) string {
	return fmt.Sprintf("FROM %s LEFT JOIN %s t ON %s WHERE t.%s IS NULL", rows, Qualified(s, s.Table), s.On(), s.Quote(s.Keys()[0]))
}

// Select returns a query for the written columns, in the order in which the rows came, given its other clauses.
func (s Stage) Select(clauses string) string {
	var names []string
	for _, c := range s.Columns {
		names = append(names, "s."+s.Quote(c.Name))
	}
	return fmt.Sprintf("SELECT %s %s ORDER BY s.%s", strings.Join(names, ", "), clauses, OrderColumn)
}

// Shape returns a query with no rows and the written columns, each of its own type and collation, but taking NULL.
func (s Stage) Shape() string {
	var names []string
	for _, c := range s.Columns {
		names = append(names, "t."+s.Quote(c.Name))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT 1 AS one) d LEFT JOIN %s t ON 1 = 0 WHERE 1 = 0", strings.Join(names, ", "), Qualified(s, s.Table))
}

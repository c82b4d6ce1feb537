package dialect

import (
	"fmt"
	"slices"
	"strings"
)

// A Mender spells the statements that rid a table of its mismatches, for a database that takes one change at a time.
// Its functions are given the table's quoted name.
type Mender struct {
	Dialect
	// Add makes a column, Change gives one the wanted type, and Loosen lets one take NULL.
	Add, Change, Loosen func(table string, c Column) []string
	Drop                func(table string, index Index) []string
	// Digest returns the expression for a DigestColumn.
	Digest func(keys []Column) string
	// Reindex says that a column cannot change while an index holds it.
	Reindex bool
}

// Mend implements Dialect.Mend.
func (m Mender) Mend(have, want *Table, mismatches []Mismatch) string {
	table := Qualified(m, have)
	var drops, changes, keys []string
	for _, mismatch := range mismatches {
		switch mismatch.Flaw {
		case MissingColumn:
			changes = append(changes, m.Add(table, mismatch.Column)...)
		case WrongColumn:
			changes = append(changes, m.Change(table, mismatch.Column)...)
		case RequiredColumn:
			changes = append(changes, m.Loosen(table, mismatch.Column)...)
		case MissingKey:
			if want.Unique[0].Has(DigestColumn) {
				keys = append(keys, fmt.Sprintf("UPDATE %s SET %s = %s", table, m.Quote(m.Fold(DigestColumn)), m.Digest(want.Columns[:len(mismatch.Key)])))
			}
			keys = append(keys, fmt.Sprintf("ALTER TABLE %s ADD UNIQUE (%s)", table, List(m, want.Unique[0].Columns)))
		}
	}
	for _, index := range have.Unique {
		wrong := slices.ContainsFunc(mismatches, func(f Mismatch) bool { return f.Flaw == WrongIndex && f.Index.Name == index.Name })
		inTheWay := m.Reindex && slices.ContainsFunc(mismatches, func(f Mismatch) bool { return f.Flaw == WrongColumn && index.Has(f.Column.Name) })
		if wrong || inTheWay {
			drops = append(drops, m.Drop(table, index)...)
		}
		if inTheWay && !wrong {
			keys = append(keys, fmt.Sprintf("ALTER TABLE %s ADD UNIQUE (%s)", table, List(m, index.Columns)))
		}
	}
	return strings.Join(slices.Concat(drops, changes, keys), ";\n") + ";\n"
}

// Alter returns an ALTER TABLE statement for each clause.
func Alter(table string, clauses ...string) (statements []string) {
	for _, clause := range clauses {
		statements = append(statements, "ALTER TABLE "+table+" "+clause)
	}
	return statements
}

// Flaw is a kind of Mismatch.
type Flaw uint8

// The flaws.
const (
	MissingColumn  Flaw = iota
	WrongColumn         // it would merge, cut or refuse values
	RequiredColumn      // it is not loaded, and has no default
	MissingKey
	WrongIndex // it would take different rows for one
	NoRollback
)

// A Mismatch is one way in which a table differs from what is wanted of it.
type Mismatch struct {
	Flaw Flaw
	// Column is the wanted one, or the table's own for RequiredColumn.
	Column Column
	Index  Index
	// Key lists the columns that tell rows apart, for MissingKey.
	Key []string
	Why string
}

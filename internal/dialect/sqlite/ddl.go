package sqlite

import (
	"fmt"
	"slices"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// KeyFits implements dialect.Dialect.
func (Dialect) KeyFits([]dialect.Column) bool { return true }

func typeOf(c dialect.Column) string {
	switch c.Kind {
	case value.Int:
		return "INTEGER"
	case value.Decimal:
		return "NUMERIC"
	case value.Float:
		return "REAL"
	default:
		return "TEXT"
	}
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	statement := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s", d.Quote(t.Name), dialect.Definitions(d, t, typeOf))
	if len(t.Unique) > 0 {
		statement += " WITHOUT ROWID"
	}
	return statement
}

// Mend implements dialect.Dialect. SQLite cannot change a column, so most flaws need a new table.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	table, statements := d.Quote(have.Name), ""
	for _, m := range mismatches {
		switch m.Flaw {
		case dialect.MissingColumn:
			statements += fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s;\n", table, dialect.DefineAdded(d, m.Column, typeOf(m.Column)))
		case dialect.MissingKey:
			statements += fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s);\n", d.Quote(have.Name+"_key"), table, dialect.List(d, m.Key))
		}
	}
	if !slices.ContainsFunc(mismatches, func(m dialect.Mismatch) bool { return m.Flaw != dialect.MissingColumn && m.Flaw != dialect.MissingKey }) {
		return statements
	}
	return statements + fmt.Sprintf("ALTER TABLE %s RENAME TO %s;\n%s;\nINSERT INTO %[1]s SELECT %[4]s FROM %[2]s;\n",
		table, d.Quote(have.Name+"_old"), d.CreateTable(want), dialect.List(d, dialect.Names(want.Columns)))
}

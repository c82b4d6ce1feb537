package postgres

import (
	"fmt"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// A B-tree's limits, less the room that an entry's header takes.
const (
	maxKeyBytes   = 2680
	maxKeyColumns = 32
)

// KeyFits implements dialect.Dialect.
func (Dialect) KeyFits(columns []dialect.Column) bool {
	return dialect.KeyBytes(columns, 8, 24) <= maxKeyBytes && len(columns) <= maxKeyColumns
}

func typeOf(c dialect.Column) string {
	switch {
	case c.Kind == value.Int && c.Width <= 9:
		return "integer"
	case c.Kind == value.Int:
		return "bigint"
	case c.Kind == value.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", c.Width, c.Scale)
	case c.Kind == value.Timestamp:
		return fmt.Sprintf("timestamp(%d)", c.Scale)
	case c.Kind == value.Date:
		return "date"
	}
	return fmt.Sprintf(`varchar(%d) COLLATE "C"`, c.Width)
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s", d.Quote(t.Name), dialect.Definitions(d, t, typeOf))
}

// Mend implements dialect.Dialect.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	var script strings.Builder
	table := d.Quote(have.Name)
	alter := func(format string, args ...any) {
		fmt.Fprintf(&script, "ALTER TABLE %s %s;\n", table, fmt.Sprintf(format, args...))
	}
	for _, m := range mismatches {
		name := d.Quote(m.Column.Name)
		switch m.Flaw {
		case dialect.MissingColumn:
			alter("ADD COLUMN %s", dialect.DefineAdded(d, m.Column, typeOf(m.Column)))
		case dialect.WrongColumn:
			alter("ALTER COLUMN %s TYPE %s USING %[1]s::%[2]s", name, typeOf(m.Column))
			if m.Column.Nullable {
				alter("ALTER COLUMN %s DROP NOT NULL", name)
			}
		case dialect.RequiredColumn:
			alter("ALTER COLUMN %s DROP NOT NULL", name)
		case dialect.WrongIndex:
			alter("DROP CONSTRAINT IF EXISTS %s", d.Quote(m.Index.Name))
			fmt.Fprintf(&script, "DROP INDEX IF EXISTS %s;\n", d.Quote(m.Index.Name))
		case dialect.MissingKey:
			if slices.Contains(want.Unique[0].Columns, dialect.DigestColumn) {
				var texts []string
				for _, key := range m.Key {
					texts = append(texts, "convert_to("+d.Quote(key)+"::text, 'UTF8')")
				}
				fmt.Fprintf(&script, "UPDATE %s SET %s = left(encode(sha256(%s), 'hex'), 32);\n", table, dialect.DigestColumn, strings.Join(texts, ` || '\x00'::bytea || `))
			}
			alter("ADD UNIQUE (%s)", dialect.List(d, want.Unique[0].Columns))
		}
	}
	return script.String()
}

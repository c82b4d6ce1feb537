package postgres

import (
	"fmt"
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
	case c.Kind == value.Float:
		return "double precision"
	case c.Width == 0:
		return "text"
	}
	return fmt.Sprintf(`varchar(%d) COLLATE "C"`, c.Width)
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s", d.Quote(t.Name), dialect.Definitions(d, t, typeOf))
}

// Mend implements dialect.Dialect.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	return dialect.Mender{
		Dialect: d,
		Add: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "ADD COLUMN "+dialect.DefineAdded(d, c, typeOf(c)))
		},
		Change: func(table string, c dialect.Column) []string {
			change := dialect.Alter(table, fmt.Sprintf("ALTER COLUMN %s TYPE %s USING %[1]s::%[2]s", d.Quote(c.Name), typeOf(c)))
			if c.Nullable {
				return append(change, d.loosen(table, c)...)
			}
			return change
		},
		Loosen: d.loosen,
		Drop: func(table string, index dialect.Index) []string {
			return append(dialect.Alter(table, "DROP CONSTRAINT IF EXISTS "+d.Quote(index.Name)), "DROP INDEX IF EXISTS "+d.Quote(index.Name))
		},
		Digest: func(keys []dialect.Column) string {
			var texts []string
			for _, key := range keys {
				texts = append(texts, "convert_to("+d.Quote(key.Name)+"::text, 'UTF8')")
			}
			return "left(encode(sha256(" + strings.Join(texts, ` || '\x00'::bytea || `) + "), 'hex'), 32)"
		},
	}.Mend(have, want, mismatches)
}

func (d Dialect) loosen(table string, c dialect.Column) []string {
	return dialect.Alter(table, "ALTER COLUMN "+d.Quote(c.Name)+" DROP NOT NULL")
}

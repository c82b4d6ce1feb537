package mysql

import (
	"fmt"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// exactText names the binary, no-pad collation of each server in a comment that only that server reads.
const exactText = "CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */"

// InnoDB's limits on an index.
const (
	maxKeyBytes   = 3072
	maxKeyColumns = 16
)

// KeyFits implements dialect.Dialect.
func (Dialect) KeyFits(columns []dialect.Column) bool {
	return dialect.KeyBytes(columns, 0, 9) <= maxKeyBytes && len(columns) <= maxKeyColumns
}

func typeOf(c dialect.Column) string {
	switch {
	case c.Kind == value.Int && c.Width <= 9:
		return "INT"
	case c.Kind == value.Int:
		return "BIGINT"
	case c.Kind == value.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", c.Width, c.Scale)
	case c.Kind == value.Float:
		return "DOUBLE"
	case c.Kind == value.Timestamp && c.Scale > 0:
		return fmt.Sprintf("DATETIME(%d)", c.Scale)
	case c.Kind == value.Timestamp:
		return "DATETIME"
	case c.Kind == value.Date:
		return "DATE"
	case c.Width == 0:
		return "MEDIUMTEXT"
	case 4*c.Width > maxKeyBytes: // no index holds it, and it would use up the 64 KiB of a row
		return "TEXT"
	}
	return fmt.Sprintf("VARCHAR(%d)", c.Width)
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s ENGINE=InnoDB ROW_FORMAT=DYNAMIC\n  %s",
		d.Quote(t.Name), dialect.Definitions(d, t, typeOf), exactText)
}

func (d Dialect) define(c dialect.Column) string {
	if c.Kind == value.Text {
		return dialect.Define(d, c, typeOf(c)+" "+exactText)
	}
	return dialect.Define(d, c, typeOf(c))
}

// Mend implements dialect.Dialect.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	var clauses []string
	var after string
	for _, m := range mismatches {
		switch m.Flaw {
		case dialect.MissingColumn:
			clauses = append(clauses, "ADD COLUMN "+d.define(m.Column))
		case dialect.WrongColumn:
			clauses = append(clauses, "MODIFY "+d.define(m.Column))
		case dialect.RequiredColumn:
			clauses = append(clauses, "MODIFY "+d.Quote(m.Column.Name)+" "+m.Column.Declared+" NULL")
		case dialect.WrongIndex:
			clauses = append(clauses, "DROP INDEX "+d.Quote(m.Index.Name))
		case dialect.NoRollback:
			clauses = append(clauses, "ENGINE=InnoDB")
		case dialect.MissingKey:
			key := "ADD UNIQUE (" + dialect.List(d, want.Unique[0].Columns) + ")"
			if !slices.Contains(want.Unique[0].Columns, dialect.DigestColumn) {
				clauses = append(clauses, key)
				continue
			}
			after = fmt.Sprintf("UPDATE %s SET %s = LEFT(SHA2(CONCAT_WS(CHAR(0), %s), 256), 32);\nALTER TABLE %[1]s %[4]s;\n",
				d.Quote(have.Name), dialect.DigestColumn, dialect.List(d, m.Key), key)
		}
	}
	if len(clauses) == 0 {
		return after
	}
	return fmt.Sprintf("ALTER TABLE %s\n  %s;\n%s", d.Quote(have.Name), strings.Join(clauses, ",\n  "), after)
}

package sqlserver

import (
	"fmt"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	exactText = "Latin1_General_100_BIN2"
	// A clustered index's limits.
	maxKeyBytes   = 900
	maxKeyColumns = 32
	// maxUnits is the width of the widest nvarchar short of max.
	maxUnits = 4000
)

// KeyFits implements dialect.Dialect.
func (Dialect) KeyFits(columns []dialect.Column) bool {
	return dialect.KeyBytes(columns, 0, 17) <= maxKeyBytes && len(columns) <= maxKeyColumns
}

func nvarchar(units int) string {
	if units == 0 || units > maxUnits {
		return "nvarchar(max)"
	}
	return fmt.Sprintf("nvarchar(%d)", units)
}

func typeOf(c dialect.Column) string {
	switch {
	case c.Kind == value.Int && c.Width <= 9:
		return "int"
	case c.Kind == value.Int:
		return "bigint"
	case c.Kind == value.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", c.Width, c.Scale)
	case c.Kind == value.Timestamp:
		return fmt.Sprintf("datetime2(%d)", c.Scale)
	case c.Kind == value.Date:
		return "date"
	case c.Kind == value.Float:
		return "float"
	}
	return nvarchar(2*c.Width) + " COLLATE " + exactText // a character can take two units
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	return fmt.Sprintf("CREATE TABLE %s %s", d.Quote(t.Name), dialect.Definitions(d, t, typeOf))
}

// Mend implements dialect.Dialect.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	return dialect.Mender{
		Dialect: d, Reindex: true, Digest: d.digest,
		Add: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "ADD "+dialect.DefineAdded(d, c, typeOf(c)))
		},
		Change: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "ALTER COLUMN "+dialect.Define(d, c, typeOf(c)))
		},
		Loosen: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "ALTER COLUMN "+d.Quote(c.Name)+" "+collated(c.Declared, c)+" NULL")
		},
		Drop: func(table string, index dialect.Index) []string {
			if index.Constraint {
				return dialect.Alter(table, "DROP CONSTRAINT "+d.Quote(index.Name))
			}
			return []string{"DROP INDEX " + d.Quote(index.Name) + " ON " + table}
		},
	}.Mend(have, want, mismatches)
}

func collated(typ string, c dialect.Column) string {
	if c.Collation == "" {
		return typ
	}
	return typ + " COLLATE " + c.Collation
}

// digest needs SQL Server 2019, the first that can make UTF-8.
func (d Dialect) digest(keys []dialect.Column) string {
	var texts []string
	for _, key := range keys {
		typed := d.Quote(key.Name)
		if key.Kind != value.Text {
			typed = fmt.Sprintf("CAST(%s AS %s)", typed, typeOf(key))
		}
		texts = append(texts, fmt.Sprintf("CAST(%s AS nvarchar(max)) COLLATE %s_UTF8", typed, exactText))
	}
	return fmt.Sprintf("LOWER(LEFT(CONVERT(varchar(64), HASHBYTES('SHA2_256', CAST(CONCAT(%s, N'') AS varchar(max))), 2), 32))", strings.Join(texts, ", NCHAR(0), "))
}

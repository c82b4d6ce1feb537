package oracle

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	// An index's limits, in blocks of 8 KiB.
	maxKeyBytes   = 6398
	maxKeyColumns = 32
	// maxVarchar is the most bytes in a VARCHAR2, unless the server has been told otherwise.
	maxVarchar = 4000
)

func needsLOB(c dialect.Column) bool {
	return c.Kind == value.Text && (c.Width == 0 || utf8.UTFMax*c.Width > maxVarchar)
}

// KeyFits implements dialect.Dialect.
func (Dialect) KeyFits(columns []dialect.Column) bool {
	return dialect.KeyBytes(columns, 2, 23) <= maxKeyBytes && len(columns) <= maxKeyColumns && !slices.ContainsFunc(columns, needsLOB)
}

func typeOf(c dialect.Column) string {
	switch {
	case c.Numeric():
		return fmt.Sprintf("NUMBER(%d,%d)", c.Width, c.Scale)
	case c.Kind == value.Timestamp:
		return fmt.Sprintf("TIMESTAMP(%d)", c.Scale)
	case c.Kind == value.Date:
		return "DATE"
	case c.Kind == value.Float:
		return "BINARY_DOUBLE"
	case needsLOB(c):
		return "CLOB"
	}
	return fmt.Sprintf("VARCHAR2(%d CHAR)", c.Width)
}

// CreateTable implements dialect.Dialect.
func (d Dialect) CreateTable(t *dialect.Table) string {
	return fmt.Sprintf("CREATE TABLE %s %s", d.Quote(t.Name), dialect.Definitions(d, t, typeOf))
}

// Mend implements dialect.Dialect.
func (d Dialect) Mend(have, want *dialect.Table, mismatches []dialect.Mismatch) string {
	return dialect.Mender{
		Dialect: d, Reindex: true, Change: d.replaceColumn, Digest: d.digest,
		Add: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "ADD ("+dialect.Define(d, c, typeOf(c)+defaultOf(c))+")")
		},
		Loosen: func(table string, c dialect.Column) []string {
			return dialect.Alter(table, "MODIFY ("+d.Quote(c.Name)+" NULL)")
		},
		Drop: func(table string, index dialect.Index) []string {
			if index.Constraint {
				return dialect.Alter(table, "DROP CONSTRAINT "+d.Quote(index.Name))
			}
			return []string{"DROP INDEX " + dialect.Qualified(d, &dialect.Table{Schema: have.Schema, Name: index.Name})}
		},
	}.Mend(have, want, mismatches)
}

func defaultOf(c dialect.Column) string {
	switch {
	case c.Nullable:
		return ""
	case c.Kind == value.Date || c.Kind == value.Timestamp:
		return " DEFAULT DATE '1970-01-01'"
	}
	return " DEFAULT " + dialect.Filler(c)
}

// replaceColumn makes the column anew, because Oracle changes few types of a column that holds values.
func (d Dialect) replaceColumn(table string, c dialect.Column) []string {
	const fresh = "LOGMILL_NEW"
	name := d.Quote(c.Name)
	statements := slices.Concat(
		dialect.Alter(table, "ADD ("+fresh+" "+typeOf(c)+")"),
		[]string{fmt.Sprintf("UPDATE %s SET %s = %s", table, fresh, name)},
		dialect.Alter(table, "DROP COLUMN "+name, "RENAME COLUMN "+fresh+" TO "+name))
	if c.Nullable {
		return statements
	}
	return append(statements, dialect.Alter(table, "MODIFY ("+name+" NOT NULL)")...)
}

// digest fails on keys of over 4,000 bytes together.
func (d Dialect) digest(keys []dialect.Column) string {
	var texts []string
	for _, key := range keys {
		format := ""
		switch {
		case key.Kind == value.Date:
			format = ", 'YYYY-MM-DD'"
		case key.Kind == value.Timestamp && key.Scale > 0:
			format = fmt.Sprintf(", 'YYYY-MM-DD HH24:MI:SS.FF%d'", key.Scale)
		case key.Kind == value.Timestamp:
			format = ", " + dateFormat
		case key.Scale > 0:
			format = fmt.Sprintf(", 'FM%s0.%s'", strings.Repeat("9", key.Width), strings.Repeat("0", key.Scale))
		}
		texts = append(texts, "TO_CHAR("+d.Quote(key.Name)+format+")")
	}
	return "LOWER(SUBSTR(RAWTOHEX(STANDARD_HASH(" + strings.Join(texts, " || CHR(0) || ") + ", 'SHA256')), 1, 32))"
}

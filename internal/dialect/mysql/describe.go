package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	ofTable = "WHERE table_schema = DATABASE() AND table_name = ?"

	engineQuery = `SELECT COALESCE((SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine), 'YES')
		FROM information_schema.tables t ` + ofTable
	columnQuery = `SELECT column_name, data_type, column_type, is_nullable = 'YES', column_default IS NOT NULL, extra,
		COALESCE(character_maximum_length, numeric_precision, 0), COALESCE(numeric_scale, datetime_precision, 0), COALESCE(collation_name, '')
		FROM information_schema.columns ` + ofTable + ` ORDER BY ordinal_position`
	indexQuery = `SELECT index_name, COALESCE(column_name, ''), sub_part IS NOT NULL
		FROM information_schema.statistics ` + ofTable + ` AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`
)

// Describe implements dialect.Dialect.
func (Dialect) Describe(ctx context.Context, s *dialect.Session, name string) (*dialect.Table, error) {
	var transactions string
	if err := s.SQL().QueryRowContext(ctx, engineQuery, name).Scan(&transactions); errors.Is(err, sql.ErrNoRows) {
		return nil, dialect.ErrNoTable
	} else if err != nil {
		return nil, err
	}
	t := &dialect.Table{Name: name, NoRollback: transactions != "YES"}
	err := s.Each(ctx, func(rows *sql.Rows) error {
		c, err := scanColumn(rows)
		t.Columns = append(t.Columns, c)
		return err
	}, columnQuery, name)
	if err != nil {
		return nil, err
	}
	return t, s.Each(ctx, func(rows *sql.Rows) error {
		var index dialect.Index
		var column string
		var prefix bool
		err := rows.Scan(&index.Name, &column, &prefix)
		if index.Primary = index.Name == "PRIMARY"; prefix {
			index.Inexact = "holds only the start of " + column
		}
		t.AddToIndex(index, column)
		return err
	}, indexQuery, name)
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func scanColumn(rows *sql.Rows) (c dialect.Column, err error) {
	var typ, extra, collation string
	if err := rows.Scan(&c.Name, &typ, &c.Declared, &c.Nullable, &c.Optional, &extra, &c.Width, &c.Scale, &collation); err != nil {
		return c, err
	}
	extra = strings.ToLower(extra)
	c.Optional = c.Optional || c.Nullable || strings.Contains(extra, "auto_increment") || strings.Contains(extra, "generated")
	c.Bits, c.Unsigned = integerBits[typ], strings.Contains(c.Declared, "unsigned")
	switch typ {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		c.Kind = value.Int
	case "decimal":
		c.Kind = value.Decimal
	case "float", "double":
		c.Kind = value.Float
	case "date":
		c.Kind = value.Date
	case "datetime", "timestamp":
		c.Kind = value.Timestamp
	case "char", "varchar":
		c.Kind = value.Text
	case "tinytext", "text", "mediumtext", "longtext", "varbinary": // their limits are in bytes
		c.Kind, c.Width = value.Text, c.Width/4
	default:
		c.Kind = value.Other
	}
	// Padding does no harm, because no key ends in a space.
	if collation != "" && (!strings.HasPrefix(collation, "utf8mb4_") || !strings.HasSuffix(collation, "_bin")) {
		c.Inexact = fmt.Sprintf("its collation, %s, takes some different texts for one or cannot hold them", collation)
	}
	return c, nil
}

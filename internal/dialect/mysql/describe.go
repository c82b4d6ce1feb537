package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	ofTable = "WHERE table_schema = ? AND table_name = ?"
	sizes   = `COALESCE(character_maximum_length, numeric_precision, 0), COALESCE(numeric_scale, datetime_precision, 0), COALESCE(collation_name, '')`

	tableQuery = `SELECT COALESCE((SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine), 'YES'), table_type = 'VIEW'
		FROM information_schema.tables t ` + ofTable
	columnQuery = `SELECT column_name, data_type, column_type, is_nullable = 'YES', column_default IS NOT NULL, extra, ` + sizes + `
		FROM information_schema.columns ` + ofTable + ` ORDER BY ordinal_position`
	indexQuery = `SELECT index_name, non_unique = 0, index_name = 'PRIMARY', FALSE, seq_in_index, COALESCE(column_name, ''),
		IF(sub_part IS NULL, '', CONCAT('holds only the start of ', column_name))
		FROM information_schema.statistics ` + ofTable + ` ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`
	selfQuery      = `SELECT COUNT(*) FROM information_schema.key_column_usage ` + ofTable + ` AND referenced_table_name = table_name`
	parameterQuery = `SELECT parameter_name, data_type, dtd_identifier, TRUE, FALSE, parameter_mode, ` + sizes + `
		FROM information_schema.parameters WHERE specific_schema = ? AND specific_name = ? AND routine_type = 'PROCEDURE' ORDER BY ordinal_position`
)

// where returns the schema to look in, and whether the server is MariaDB.
func where(ctx context.Context, s *dialect.Session, schema string) (_ string, mariaDB bool, err error) {
	err = s.SQL().QueryRowContext(ctx, "SELECT COALESCE(NULLIF(?, ''), DATABASE()), VERSION() LIKE '%MariaDB%'", schema).Scan(&schema, &mariaDB)
	return schema, mariaDB, err
}

// Describe implements dialect.Dialect.
func (Dialect) Describe(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{Schema: schema, Name: name}
	schema, mariaDB, err := where(ctx, s, schema)
	var transactions string
	if err == nil {
		err = s.SQL().QueryRowContext(ctx, tableQuery, schema, name).Scan(&transactions, &t.NoBulk)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, dialect.ErrNoTable
	} else if err != nil {
		return nil, err
	}
	t.NoRollback = transactions != "YES"
	if err := s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t, mariaDB) }, columnQuery, schema, name); err != nil {
		return nil, err
	}
	if err := s.Each(ctx, t.ScanIndex, indexQuery, schema, name); err != nil {
		return nil, err
	}
	references, err := s.Count(ctx, selfQuery, schema, name)
	t.SelfReferencing = references > 0
	return t, err
}

// DescribeProcedure implements dialect.Dialect.
func (Dialect) DescribeProcedure(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{Schema: schema, Name: name}
	schema, mariaDB, err := where(ctx, s, schema)
	if err == nil {
		err = s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t, mariaDB) }, parameterQuery, schema, name)
	}
	if err == nil && len(t.Columns) == 0 {
		err = dialect.ErrNoTable
	}
	return t, err
}

func scanColumn(rows *sql.Rows, t *dialect.Table, mariaDB bool) error {
	var c dialect.Column
	var typ, extra, collation string
	var hasDefault bool
	if err := rows.Scan(&c.Name, &typ, &c.Declared, &c.Nullable, &hasDefault, &extra, &c.Width, &c.Scale, &collation); err != nil {
		return err
	}
	extra = strings.ToLower(extra)
	if strings.HasSuffix(extra, "out") {
		return dialect.OutputParameter(c.Name)
	}
	c.Mark(dialect.Serial|dialect.FillsNull, strings.Contains(extra, "auto_increment"))
	c.Mark(dialect.Generated, strings.Contains(extra, " generated"))
	c.Mark(dialect.Invisible, strings.Contains(extra, "invisible"))
	c.Mark(dialect.Optional, hasDefault || c.Nullable || c.Is(dialect.Serial|dialect.Generated))
	c.Mark(dialect.Unsigned, strings.Contains(c.Declared, " unsigned"))
	c.Mark(dialect.CutsFraction, mariaDB)
	setKind(&c, typ)
	setEquality(&c, collation)
	t.Columns = append(t.Columns, c)
	return nil
}

var (
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "year": 16, "mediumint": 24, "int": 32, "bigint": 64}
	choice      = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

func setKind(c *dialect.Column, typ string) {
	switch typ {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year":
		c.Kind, c.Bits = value.Int, integerBits[typ]
		c.Mark(dialect.Flag, strings.HasPrefix(c.Declared, "tinyint(1)"))
	case "bit":
		c.Kind, c.Bits, c.Traits = value.Int, c.Width, c.Traits|dialect.Unsigned
		c.Mark(dialect.Flag, c.Width == 1)
	case "decimal":
		c.Kind = value.Decimal
	case "float":
		c.Kind, c.Bits = value.Float, 32
	case "double":
		c.Kind, c.Bits = value.Float, 64
	case "date":
		c.Kind = value.Date
	case "time":
		c.Kind, c.Traits = value.Clock, c.Traits|dialect.Span
	case "datetime", "timestamp":
		c.Kind = value.Timestamp
	case "char", "varchar", "set":
		c.Kind = value.Text
	case "enum":
		c.Kind, c.Width = value.Text, 0
		for _, m := range choice.FindAllStringSubmatch(c.Declared, -1) {
			c.Choices = append(c.Choices, strings.NewReplacer("''", "'", `\\`, `\`).Replace(m[1]))
		}
	case "tinytext", "text", "mediumtext", "longtext":
		c.Kind, c.Traits = value.Text, c.Traits|dialect.InBytes
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection":
		c.Kind, c.Traits = value.Binary, c.Traits|dialect.InBytes
		c.Mark(dialect.TakesText, typ == "varbinary")
	case "json":
		c.Kind = value.JSON
	case "uuid":
		c.Kind = value.UUID
	default:
		c.Kind = value.Other
	}
}

// caseless matches the collations that belong to no language with rules of its own for ASCII.
var caseless = regexp.MustCompile(`^[a-z\d]+_(general|unicode|unicode_520|0900|uca1400|swedish)(_nopad)?(_a[is])?_c[is]$`)

func setEquality(c *dialect.Column, collation string) {
	binary := collation == "" || strings.HasSuffix(collation, "_bin")
	switch {
	case c.Kind == value.Other || c.Kind == value.JSON || c.Kind == value.Float && c.Scale > 0 || c.Declared == "year" || strings.HasPrefix(c.Declared, "set("):
		c.Equality = dialect.Unknown
	case binary:
	case caseless.MatchString(collation):
		c.Equality = dialect.Caseless
	default:
		c.Equality = dialect.Unknown
	}
	// Padding does no harm, because no key of a job ends in a space.
	if c.Choices != nil || strings.HasPrefix(c.Declared, "set(") {
		c.Inexact = "it holds only the values that it lists"
	} else if !binary || collation != "" && !strings.HasPrefix(collation, "utf8mb4_") {
		c.Inexact = fmt.Sprintf("its collation, %s, takes some different texts for one or cannot hold them", collation)
	}
}

package sqlserver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	tableQuery = `SELECT o.type, (SELECT COUNT(*) FROM sys.foreign_keys f WHERE f.parent_object_id = o.object_id AND f.referenced_object_id = o.object_id)
		FROM sys.objects o WHERE o.object_id = OBJECT_ID(@p1) AND o.type IN ('U', 'V')`
	ofType      = `name, COALESCE(TYPE_NAME(system_type_id), TYPE_NAME(user_type_id)), max_length, precision, scale`
	columnQuery = `SELECT ` + ofType + `, COALESCE(collation_name, ''), COALESCE(CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int), 0),
			is_nullable, default_object_id, is_identity, CASE WHEN is_computed = 1 OR generated_always_type <> 0 THEN 1 ELSE 0 END, is_hidden, 0
		FROM sys.columns WHERE object_id = OBJECT_ID(@p1) ORDER BY column_id`
	// A parameter has the database's collation.
	parameterQuery = `SELECT ` + ofType + `, '', CAST(COLLATIONPROPERTY(CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS sysname), 'CodePage') AS int),
			1, 0, 0, 0, 0, is_output
		FROM sys.parameters WHERE object_id = OBJECT_ID(@p1) AND parameter_id > 0 ORDER BY parameter_id`
	indexQuery = `SELECT i.name, i.is_unique, i.is_primary_key, i.is_unique_constraint, k.key_ordinal, c.name,
			CASE WHEN i.has_filter = 1 THEN 'leaves some rows out' WHEN i.ignore_dup_key = 1 THEN 'drops duplicates without an error' ELSE '' END
		FROM sys.indexes i JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
			JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
		WHERE i.object_id = OBJECT_ID(@p1) AND i.is_disabled = 0 AND k.key_ordinal > 0 ORDER BY i.is_primary_key DESC, i.name, k.key_ordinal`
)

// Describe implements dialect.Dialect.
func (d Dialect) Describe(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{Schema: schema, Name: name}
	var kind string
	var references int
	err := s.SQL().QueryRowContext(ctx, tableQuery, dialect.Qualified(d, t)).Scan(&kind, &references)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, dialect.ErrNoTable
	}
	if t.NoBulk, t.SelfReferencing = strings.HasPrefix(kind, "V"), references > 0; err == nil {
		err = s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, columnQuery, dialect.Qualified(d, t))
	}
	if err != nil {
		return nil, err
	}
	return t, s.Each(ctx, t.ScanIndex, indexQuery, dialect.Qualified(d, t))
}

// DescribeProcedure implements dialect.Dialect.
func (d Dialect) DescribeProcedure(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{Schema: schema, Name: name}
	err := s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, parameterQuery, dialect.Qualified(d, t))
	if err == nil && len(t.Columns) == 0 {
		return nil, dialect.ErrNoTable
	}
	for i := range t.Columns {
		t.Columns[i].Name = strings.TrimPrefix(t.Columns[i].Name, "@")
	}
	return t, err
}

func scanColumn(rows *sql.Rows, t *dialect.Table) error {
	var c dialect.Column
	var length, precision, codePage, defaultID int
	var identity, computed, hidden, output bool
	if err := rows.Scan(&c.Name, &c.Declared, &length, &precision, &c.Scale, &c.Collation, &codePage,
		&c.Nullable, &defaultID, &identity, &computed, &hidden, &output); err != nil {
		return err
	}
	if output {
		return dialect.OutputParameter(c.Name)
	}
	c.Mark(dialect.Serial|dialect.Guarded, identity)
	c.Mark(dialect.Generated, computed || c.Declared == "timestamp") // a rowversion
	c.Mark(dialect.Invisible, hidden)
	c.Mark(dialect.Optional, c.Nullable || defaultID != 0 || c.Is(dialect.Serial|dialect.Generated))
	setKind(&c, max(0, length), precision) // max is -1
	if c.Kind == value.Text {
		setText(&c, codePage)
	}
	t.Columns = append(t.Columns, c)
	return nil
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}

// setKind reads the name in Declared, and adds the sizes to it.
func setKind(c *dialect.Column, bytes, precision int) {
	sized := func(kind value.Kind, width int) {
		if c.Kind, c.Width = kind, width; width == 0 {
			c.Declared += "(max)"
		} else {
			c.Declared += fmt.Sprintf("(%d)", width)
		}
	}
	switch typ := c.Declared; typ {
	case "tinyint", "smallint", "int", "bigint":
		c.Kind, c.Bits = value.Int, integerBits[typ]
		c.Mark(dialect.Unsigned, typ == "tinyint")
	case "bit":
		c.Kind = value.Bool
	case "decimal", "numeric":
		c.Kind, c.Width, c.Declared = value.Decimal, precision, fmt.Sprintf("%s(%d,%d)", typ, precision, c.Scale)
	case "money", "smallmoney":
		c.Kind, c.Width = value.Decimal, precision
	case "real", "float":
		c.Kind, c.Bits = value.Float, 8*bytes
	case "date":
		c.Kind = value.Date
	case "time":
		c.Kind, c.Declared = value.Clock, fmt.Sprintf("time(%d)", c.Scale)
	case "datetime2", "datetimeoffset":
		if c.Kind, c.Declared = value.Timestamp, fmt.Sprintf("%s(%d)", typ, c.Scale); typ == "datetimeoffset" {
			c.Traits, c.Equality = c.Traits|dialect.Zoned|dialect.KeepsOffset, dialect.Unknown
		}
	case "datetime", "smalldatetime":
		c.Kind, c.Traits, c.Equality = value.Timestamp, c.Traits|dialect.Coarse, dialect.Unknown
	case "nchar", "nvarchar":
		sized(value.Text, bytes/2)
	case "char", "varchar":
		sized(value.Text, bytes)
	case "text", "ntext":
		c.Kind = value.Text
	case "binary", "varbinary":
		sized(value.Binary, bytes)
	case "image":
		c.Kind = value.Binary
	case "uniqueidentifier":
		c.Kind = value.UUID
	case "json":
		c.Kind, c.Equality = value.JSON, dialect.Unknown
	default:
		c.Kind, c.Equality, c.Scale = value.Other, dialect.Unknown, 0
	}
}

const utf8CodePage = 65001

var (
	codePages = map[int]encoding.Encoding{
		437: charmap.CodePage437, 850: charmap.CodePage850, 874: charmap.Windows874,
		932: japanese.ShiftJIS, 936: simplifiedchinese.GBK, 949: korean.EUCKR, 950: traditionalchinese.Big5,
		1250: charmap.Windows1250, 1251: charmap.Windows1251, 1252: charmap.Windows1252, 1253: charmap.Windows1253, 1254: charmap.Windows1254,
		1255: charmap.Windows1255, 1256: charmap.Windows1256, 1257: charmap.Windows1257, 1258: charmap.Windows1258,
	}
	// caseless matches the collations that belong to no language with rules of its own for ASCII.
	caseless = regexp.MustCompile(`^(SQL_)?Latin1_General_`)
)

func setText(c *dialect.Column, codePage int) {
	if parts := strings.Split(c.Collation, "_"); !slices.Contains(parts, "BIN2") && !slices.Contains(parts, "BIN") {
		c.Inexact = fmt.Sprintf("its collation, %s, takes some different texts for one", c.Collation)
		if c.Equality = dialect.Unknown; caseless.MatchString(c.Collation) {
			c.Equality = dialect.Caseless
		}
	}
	national := c.Declared[0] == 'n'
	c.Mark(dialect.InUTF16, national)
	c.Mark(dialect.InBytes, !national)
	if national || codePage == utf8CodePage {
		return
	}
	// The server would store a question mark for what the code page lacks.
	c.Inexact = fmt.Sprintf("its code page, %d, cannot hold every character", codePage)
	c.Charset = func(text []byte) (int, bool) {
		if codePages[codePage] == nil {
			return 0, false
		}
		encoded, err := codePages[codePage].NewEncoder().Bytes(text)
		return len(encoded), err == nil
	}
}

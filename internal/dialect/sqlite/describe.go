package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	columnQuery = `SELECT name, type, NOT "notnull", dflt_value IS NOT NULL, hidden > 0, pk FROM pragma_table_xinfo(?) ORDER BY cid`
	indexQuery  = `SELECT i.name, i."unique", i.origin = 'pk', i.partial, c.seqno, COALESCE(c.name, ''), c.coll
		FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c WHERE c.key ORDER BY i.origin <> 'pk', i.name, c.seqno`
	selfQuery = `SELECT COUNT(*) FROM pragma_foreign_key_list(?1) WHERE "table" = ?1 COLLATE NOCASE`
	// No catalog gives a column's collation.
	collatesQuery = `SELECT COUNT(*) FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND sql LIKE '%COLLATE%'`
)

// Describe implements dialect.Dialect.
func (Dialect) Describe(ctx context.Context, s *dialect.Session, _, name string) (*dialect.Table, error) {
	t := &dialect.Table{Name: name}
	collates, err := s.Count(ctx, collatesQuery, name)
	if err != nil {
		return nil, err
	}
	var primary []int
	if err := s.Each(ctx, func(rows *sql.Rows) error {
		c, place, err := scanColumn(rows)
		if place > 0 {
			primary = append(primary, len(t.Columns))
		}
		if collates > 0 && c.Kind == value.Text {
			c.Equality = dialect.Caseless
		}
		t.Columns = append(t.Columns, c)
		return err
	}, columnQuery, name); err != nil {
		return nil, err
	}
	if len(t.Columns) == 0 {
		return nil, dialect.ErrNoTable
	}
	if err := s.Each(ctx, func(rows *sql.Rows) error { return scanIndex(rows, t) }, indexQuery, name); err != nil {
		return nil, err
	}
	if len(primary) == 1 && (len(t.Unique) == 0 || !t.Unique[0].Primary) { // the row id, which needs no index
		id := &t.Columns[primary[0]]
		id.Traits |= dialect.Optional | dialect.Serial | dialect.FillsNull
		t.Unique = append([]dialect.Index{{Name: "PRIMARY", Primary: true, Columns: []string{id.Name}}}, t.Unique...)
		t.Indexed = append(t.Indexed, id.Name)
	}
	references, err := s.Count(ctx, selfQuery, name)
	t.SelfReferencing = references > 0
	return t, err
}

// DescribeProcedure implements dialect.Dialect.
func (Dialect) DescribeProcedure(context.Context, *dialect.Session, string, string) (*dialect.Table, error) {
	return nil, errors.New("SQLite has no stored procedures: use --table, with a view and an INSTEAD OF trigger if need be")
}

func scanIndex(rows *sql.Rows, t *dialect.Table) error {
	var index dialect.Index
	var unique, partial bool
	var place int
	var column, collation string
	err := rows.Scan(&index.Name, &unique, &index.Primary, &partial, &place, &column, &collation)
	if partial {
		index.Inexact = "leaves some rows out"
	} else if place == 0 {
		t.Indexed = append(t.Indexed, column)
	}
	if !strings.EqualFold(collation, "BINARY") {
		index.Inexact = "compares " + column + " by the collation " + collation
	}
	if unique {
		t.AddToIndex(index, column)
	}
	return err
}

var size = regexp.MustCompile(`\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)|$`)

// scanColumn reads a declared type by SQLite's rules of affinity, and then by what its name says.
func scanColumn(rows *sql.Rows) (c dialect.Column, placeInKey int, err error) {
	var hasDefault, generated bool
	err = rows.Scan(&c.Name, &c.Declared, &c.Nullable, &hasDefault, &generated, &placeInKey)
	c.Traits = dialect.Advisory
	c.Mark(dialect.Optional, c.Nullable || hasDefault || generated)
	c.Mark(dialect.Generated, generated)
	declared := strings.ToUpper(c.Declared)
	sizes := size.FindStringSubmatch(declared)
	c.Width, _ = strconv.Atoi(sizes[1])
	c.Scale, _ = strconv.Atoi(sizes[2])
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case has("INT"):
		c.Kind, c.Bits = value.Int, 64
		c.Mark(dialect.Flag, declared == "TINYINT(1)")
	case has("CHAR") || has("CLOB") || has("TEXT"):
		c.Kind = value.Text
	case declared == "" || declared == "ANY":
		c.Kind, c.Traits = value.Text, c.Traits|dialect.Untyped
	case has("BLOB") || has("BINARY") || has("BYTEA"):
		c.Kind, c.Traits = value.Binary, c.Traits|dialect.InBytes
	case has("REAL") || has("FLOA") || has("DOUB"):
		c.Kind, c.Bits = value.Float, 64
	case has("BOOL"):
		c.Kind = value.Bool
	case has("DATETIME") || has("TIMESTAMP"):
		c.Kind, c.Scale, c.Traits = value.Timestamp, 9, c.Traits|dialect.AnyScale
	case has("DATE"):
		c.Kind = value.Date
	case has("TIME"):
		c.Kind, c.Scale, c.Traits = value.Clock, 9, c.Traits|dialect.AnyScale
	case has("JSON"):
		c.Kind = value.JSON
	case has("UUID"):
		c.Kind = value.UUID
	case has("DEC") || has("NUM"):
		c.Kind, c.Traits = value.Decimal, c.Traits|dialect.Floating
		c.Mark(dialect.AnyScale, c.Width == 0)
	default: // text that looks like a number is stored as one
		c.Kind, c.Equality = value.Other, dialect.Unknown
	}
	return c, placeInKey, err
}

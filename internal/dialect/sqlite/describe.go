package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	columnQuery = `SELECT name, type, NOT "notnull", dflt_value IS NOT NULL OR hidden > 0, pk FROM pragma_table_xinfo(?) ORDER BY cid`
	indexQuery  = `SELECT i.name, i.origin = 'pk', i.partial, COALESCE(c.name, ''), c.coll
		FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
		WHERE i."unique" AND c.key ORDER BY i.origin <> 'pk', i.name, c.seqno`
)

// Describe implements dialect.Dialect.
func (Dialect) Describe(ctx context.Context, s *dialect.Session, name string) (*dialect.Table, error) {
	t := &dialect.Table{Name: name}
	var primary []int
	err := s.Each(ctx, func(rows *sql.Rows) error {
		var c dialect.Column
		var place int
		err := rows.Scan(&c.Name, &c.Declared, &c.Nullable, &c.Optional, &place)
		if place > 0 {
			primary = append(primary, len(t.Columns))
		}
		c.Optional = c.Optional || c.Nullable
		t.Columns = append(t.Columns, typed(c))
		return err
	}, columnQuery, name)
	if err != nil {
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
		id.Optional = true
		t.Unique = append([]dialect.Index{{Name: "PRIMARY", Primary: true, Columns: []string{id.Name}}}, t.Unique...)
	}
	return t, nil
}

func scanIndex(rows *sql.Rows, t *dialect.Table) error {
	var index dialect.Index
	var partial bool
	var column, collation string
	err := rows.Scan(&index.Name, &index.Primary, &partial, &column, &collation)
	if partial {
		index.Inexact = "leaves some rows out"
	} else if !strings.EqualFold(collation, "BINARY") {
		index.Inexact = "compares " + column + " by the collation " + collation
	}
	t.AddToIndex(index, column)
	return err
}

// typed reads a declared type by SQLite's rules of affinity, which enforce no width.
func typed(c dialect.Column) dialect.Column {
	declared := strings.ToUpper(c.Declared)
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case has("INT"):
		c.Kind, c.Bits = value.Int, 64
	case has("CHAR") || has("CLOB") || has("TEXT"):
		c.Kind = value.Text
	case has("BLOB") || declared == "" || declared == "ANY":
		c.Kind, c.Untyped = value.Text, true
	case has("REAL") || has("FLOA") || has("DOUB"):
		c.Kind = value.Float
	case has("DATETIME") || has("TIMESTAMP"):
		c.Kind, c.Scale = value.Timestamp, 9
	case has("DATE"):
		c.Kind = value.Date
	default:
		c.Kind, c.Scale = value.Decimal, value.MaxDigits
	}
	return c
}

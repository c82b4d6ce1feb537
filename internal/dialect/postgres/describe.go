package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

const (
	tableQuery = `SELECT c.oid::bigint, c.relkind = 'v' OR c.relhasrules OR c.relrowsecurity,
			EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid)
		FROM pg_class c WHERE c.oid = to_regclass($1)`
	// ofType describes the type t, looking through a domain, and the collation l.
	ofType = `b.typname, CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END, format_type(t.oid, a.atttypmod),
		COALESCE(l.collisdeterministic, true), current_setting('server_encoding'),
		COALESCE((SELECT json_agg(enumlabel) FROM pg_enum WHERE enumtypid = b.oid), 'null')::text`
	joinType = `JOIN pg_type t ON t.oid = a.atttypid JOIN pg_type b ON b.oid = COALESCE(NULLIF(t.typbasetype, 0), t.oid)
		LEFT JOIN pg_collation l ON l.oid = a.attcollation`
	columnQuery = `SELECT a.attname, NOT a.attnotnull, a.atthasdef OR t.typdefault IS NOT NULL, a.attgenerated <> '',
			a.attidentity <> '' OR COALESCE(pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%', false), ` + ofType + `
		FROM pg_attribute a ` + joinType + ` LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
		WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
	indexQuery = `SELECT c.relname, i.indisunique, i.indisprimary, false, k.place, COALESCE(a.attname, ''),
			CASE WHEN i.indpred IS NOT NULL THEN 'leaves some rows out' WHEN NOT i.indimmediate THEN 'is deferrable'
				WHEN NOT i.indisvalid THEN 'is not valid' WHEN i.indexprs IS NOT NULL THEN 'is on an expression' ELSE '' END
		FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
			CROSS JOIN unnest(i.indkey::int[]) WITH ORDINALITY k(attnum, place)
			LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
		WHERE i.indrelid = $1::oid AND k.place <= i.indnkeyatts ORDER BY NOT i.indisprimary, c.relname, k.place`
	procedureQuery = `SELECT p.oid::bigint, p.prokind = 'f' FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
		WHERE p.proname = $2 AND p.pronargs > 0 AND (n.nspname = $1 OR $1 = '' AND n.nspname = ANY (current_schemas(false)))`
	parameterQuery = `SELECT COALESCE(NULLIF(a.name, ''), 'parameter' || a.place), true, false, false, false, ` + ofType + `
		FROM (SELECT u.*, -1 AS atttypmod, 0 AS attcollation
			FROM pg_proc p, unnest(p.proargtypes::oid[], p.proargnames) WITH ORDINALITY u(atttypid, name, place) WHERE p.oid = $1::oid) a
		` + joinType + ` ORDER BY a.place`
)

// Describe implements dialect.Dialect.
func (d Dialect) Describe(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t := &dialect.Table{Schema: schema, Name: name}
	var id int64
	err := s.SQL().QueryRowContext(ctx, tableQuery, dialect.Qualified(d, t)).Scan(&id, &t.NoBulk, &t.SelfReferencing)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, dialect.ErrNoTable
	}
	if err == nil {
		err = s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, columnQuery, id)
	}
	if err != nil {
		return nil, err
	}
	return t, s.Each(ctx, t.ScanIndex, indexQuery, id)
}

// DescribeProcedure implements dialect.Dialect. It finds functions too.
func (Dialect) DescribeProcedure(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	t, found := &dialect.Table{Schema: schema, Name: name}, 0
	var id int64
	err := s.Each(ctx, func(rows *sql.Rows) error {
		found++
		return rows.Scan(&id, &t.Function)
	}, procedureQuery, schema, name)
	switch {
	case err != nil:
		return nil, err
	case found == 0:
		return nil, dialect.ErrNoTable
	case found > 1:
		return nil, fmt.Errorf("%d procedures are called %s: call one with a name of its own", found, name)
	}
	return t, s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, parameterQuery, id)
}

func scanColumn(rows *sql.Rows, t *dialect.Table) error {
	var c dialect.Column
	var hasDefault, generated, serial, deterministic bool
	var typ, encoding, choices string
	var modifier int
	if err := rows.Scan(&c.Name, &c.Nullable, &hasDefault, &generated, &serial, &typ, &modifier, &c.Declared, &deterministic, &encoding, &choices); err != nil {
		return err
	}
	c.Traits = dialect.NoNUL | dialect.NonFinite
	c.Mark(dialect.Optional, c.Nullable || hasDefault || serial)
	c.Mark(dialect.Generated, generated)
	c.Mark(dialect.Serial, serial)
	setKind(&c, typ, modifier)
	if err := json.Unmarshal([]byte(choices), &c.Choices); err != nil {
		return err
	}
	switch {
	case c.Choices != nil:
		c.Kind, c.Inexact = value.Text, "it holds only the values that it lists"
	case typ == "citext":
		c.Equality, c.Inexact = dialect.Caseless, "it ignores case"
	case !deterministic || c.Kind == value.Other || c.Kind == value.JSON:
		c.Equality, c.Inexact = dialect.Unknown, "its collation takes some different texts for one"
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		c.Inexact = "the database's encoding, " + encoding + ", cannot hold every character, and only a new database can change that"
	}
	t.Columns = append(t.Columns, c)
	return nil
}

// setKind reads a type's name, and the modifier that holds its sizes or is -1.
func setKind(c *dialect.Column, typ string, modifier int) {
	const header = 4 // that the modifiers of text and decimals count in
	switch typ {
	case "int2", "int4", "int8":
		c.Kind, c.Bits = value.Int, 8*int(typ[3]-'0')
	case "float4", "float8":
		c.Kind, c.Bits = value.Float, 8*int(typ[5]-'0')
	case "numeric":
		c.Kind = value.Decimal
		if c.Mark(dialect.AnyScale, modifier < 0); modifier >= 0 {
			c.Width, c.Scale = (modifier-header)>>16, (modifier-header)&0xFFFF
		}
		if c.Scale > 1000 { // a negative scale
			c.Kind = value.Other
		}
	case "bool":
		c.Kind = value.Bool
	case "bit":
		if c.Kind = value.Other; modifier == 1 {
			c.Kind = value.Bool
		}
	case "text", "varchar", "bpchar", "citext", "name":
		c.Kind, c.Width = value.Text, max(0, modifier-header)
	case "date":
		c.Kind = value.Date
	case "time", "timestamp", "timestamptz":
		if c.Kind, c.Scale = value.Timestamp, modifier; modifier < 0 {
			c.Scale = 6
		}
		if c.Mark(dialect.Zoned, typ == "timestamptz"); typ == "time" {
			c.Kind = value.Clock
		}
	case "bytea":
		c.Kind = value.Binary
	case "json", "jsonb":
		c.Kind = value.JSON
	case "uuid":
		c.Kind = value.UUID
	default:
		c.Kind = value.Other
	}
}

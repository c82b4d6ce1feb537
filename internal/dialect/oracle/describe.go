package oracle

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"logmill/internal/dialect"
)

// Oracle takes empty text for NULL, so a dash stands for nothing.
const (
	currentSchema = `SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')`
	// objectQuery finds a name as a statement would: a table or a view, then the user's synonym, then a public one.
	objectQuery = `SELECT owner, object_name, 1 AS place FROM all_objects
			WHERE owner = COALESCE(:1, ` + currentSchema + `) AND object_name = :2 AND object_type IN ('TABLE', 'VIEW')
		UNION ALL SELECT table_owner, table_name, CASE owner WHEN 'PUBLIC' THEN 3 ELSE 2 END FROM all_synonyms
			WHERE owner IN (COALESCE(:3, ` + currentSchema + `), COALESCE(:4, 'PUBLIC')) AND synonym_name = :5 AND db_link IS NULL
		ORDER BY 3`
	// ofType ends with the character set of a column's type.
	ofType = `data_type, COALESCE(data_length, 0), COALESCE(char_length, 0), COALESCE(char_used, '-'), COALESCE(data_precision, 0), COALESCE(data_scale, -1),
		(SELECT NLS_CHARSET_ID(p.value) FROM nls_database_parameters p WHERE p.parameter = 'NLS_CHARACTERSET')`
	columnQuery = `SELECT column_name, ` + ofType + `, COALESCE(collation, '-'),
			nullable, COALESCE(default_length, 0), default_on_null, identity_column, virtual_column, hidden_column, 'IN'
		FROM all_tab_cols WHERE owner = :1 AND table_name = :2 AND user_generated = 'YES' ORDER BY column_id`
	// A name with a dot is a schema's procedure, or else a package's.
	argumentQuery = `SELECT argument_name, ` + ofType + `, '-', 'Y', 0, 'NO', 'NO', 'NO', 'NO', CASE WHEN overload IS NULL THEN in_out ELSE 'OVERLOADED' END
		FROM all_arguments WHERE object_name = :1 AND data_level = 0 AND argument_name IS NOT NULL
			AND (package_name IS NULL AND owner = COALESCE(:2, ` + currentSchema + `) OR package_name = :3 AND owner = ` + currentSchema + `)
		ORDER BY position`
	// indexQuery gives keys, which need not have a unique index of their own, and then all indexes but theirs.
	indexQuery = `SELECT CASE c.constraint_type WHEN 'P' THEN 1 ELSE 2 END AS place, c.constraint_name, k.position, k.column_name, 'UNIQUE',
				CASE c.deferrable WHEN 'DEFERRABLE' THEN 'is deferrable' ELSE '-' END
			FROM all_constraints c JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
			WHERE c.owner = :1 AND c.table_name = :2 AND c.constraint_type IN ('P', 'U') AND c.status = 'ENABLED'
		UNION ALL SELECT 3, i.index_name, k.column_position, k.column_name, i.uniqueness,
				CASE WHEN i.index_type LIKE 'FUNCTION%' THEN 'is on an expression' ELSE '-' END
			FROM all_indexes i JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
			WHERE i.table_owner = :3 AND i.table_name = :4 AND NOT EXISTS (SELECT 1 FROM all_constraints c
				WHERE c.owner = i.table_owner AND c.table_name = i.table_name AND c.index_name = i.index_name AND c.status = 'ENABLED')
		ORDER BY 1, 2, 3`
	tiesQuery = `SELECT (SELECT COUNT(*) FROM all_constraints c JOIN all_constraints r ON r.owner = c.r_owner AND r.constraint_name = c.r_constraint_name
				WHERE c.owner = :1 AND c.table_name = :2 AND r.owner = c.owner AND r.table_name = c.table_name),
			(SELECT COUNT(*) FROM all_triggers WHERE table_owner = :3 AND table_name = :4 AND status = 'ENABLED') +
			(SELECT COUNT(*) FROM all_indexes WHERE table_owner = :5 AND table_name = :6 AND index_type LIKE '%BITMAP')
		FROM dual`
)

// spellings lists a name as it is given, and as Oracle would read it without quotes. One in quotes is only itself.
func spellings(name string) []string {
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return []string{name[1 : len(name)-1]}
	}
	if upper := strings.ToUpper(name); upper != name {
		return []string{name, upper}
	}
	return []string{name}
}

// find tries each spelling of a name.
func find(schema, name string, try func(t *dialect.Table) error) (*dialect.Table, error) {
	for _, schema := range spellings(schema) {
		for _, name := range spellings(name) {
			t := &dialect.Table{Schema: schema, Name: name}
			if err := try(t); !errors.Is(err, sql.ErrNoRows) {
				return t, err
			}
		}
	}
	return nil, dialect.ErrNoTable
}

// Describe implements dialect.Dialect. For a synonym, it describes the table behind it.
func (Dialect) Describe(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	var owner string
	var place, references, sharedRows int
	t, err := find(schema, name, func(t *dialect.Table) error {
		return s.SQL().QueryRowContext(ctx, objectQuery, t.Schema, t.Name, t.Schema, t.Schema, t.Name).Scan(&owner, &t.Name, &place)
	})
	if err != nil {
		return nil, err
	}
	if place > 1 {
		t.Schema = owner
	}
	if err := cmp.Or(
		s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, columnQuery, owner, t.Name),
		s.Each(ctx, func(rows *sql.Rows) error { return scanIndex(rows, t) }, indexQuery, owner, t.Name, owner, t.Name),
		s.SQL().QueryRowContext(ctx, tiesQuery, owner, t.Name, owner, t.Name, owner, t.Name).Scan(&references, &sharedRows),
	); err != nil {
		return nil, err
	}
	if len(t.Columns) == 0 {
		return nil, fmt.Errorf("%s is a synonym of %s.%s, which is no table that this user can see: name the table itself", name, owner, t.Name)
	}
	// Oracle waits for a row's lock for ever.
	t.SelfReferencing, t.Entangled = references > 0, sharedRows > 0 || len(t.Unique) > 1
	for _, c := range t.Columns {
		t.Entangled = t.Entangled || c.Equality != dialect.Exact && len(t.Unique) > 0 && t.Unique[0].Has(c.Name)
	}
	return t, nil
}

// DescribeProcedure implements dialect.Dialect.
func (Dialect) DescribeProcedure(ctx context.Context, s *dialect.Session, schema, name string) (*dialect.Table, error) {
	return find(schema, name, func(t *dialect.Table) error {
		err := s.Each(ctx, func(rows *sql.Rows) error { return scanColumn(rows, t) }, argumentQuery, t.Name, t.Schema, t.Schema)
		if err == nil && len(t.Columns) == 0 {
			return sql.ErrNoRows
		}
		return err
	})
}

func scanIndex(rows *sql.Rows, t *dialect.Table) error {
	const primaryKey, plainIndex = 1, 3
	var index dialect.Index
	var kind, place int
	var column, uniqueness string
	err := rows.Scan(&kind, &index.Name, &place, &column, &uniqueness, &index.Inexact)
	index.Primary, index.Constraint, index.Inexact = kind == primaryKey, kind != plainIndex, strings.TrimPrefix(index.Inexact, "-")
	t.NoteIndex(index, uniqueness == "UNIQUE", place, column)
	return err
}

func scanColumn(rows *sql.Rows, t *dialect.Table) error {
	var c dialect.Column
	var d declaration
	var nullable, onNull, identity, virtual, hidden, direction string
	var defaultLength int
	if err := rows.Scan(&c.Name, &c.Declared, &d.bytes, &d.characters, &d.unit, &d.precision, &d.scale, &d.charset, &d.collation,
		&nullable, &defaultLength, &onNull, &identity, &virtual, &hidden, &direction); err != nil {
		return err
	}
	if direction == "OVERLOADED" {
		return fmt.Errorf("several procedures are called %s: call one with a name of its own", t.Name)
	} else if direction != "IN" {
		return dialect.OutputParameter(c.Name)
	}
	c.Nullable, c.Traits = nullable == "Y", dialect.EmptyIsNull
	c.Mark(dialect.Serial, identity == "YES")
	c.Mark(dialect.FillsNull, onNull == "YES")
	c.Mark(dialect.Generated, virtual == "YES" && c.Declared != "XMLTYPE") // which is kept in a hidden column
	c.Mark(dialect.Invisible, hidden == "YES")
	c.Mark(dialect.Optional, c.Nullable || defaultLength > 0 || c.Is(dialect.Serial|dialect.Generated))
	d.apply(&c)
	t.Columns = append(t.Columns, c)
	return nil
}

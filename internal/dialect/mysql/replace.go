package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
)

// replaceRows save more time by REPLACE than it takes to ask the catalogue.
const replaceRows = 10_000

// overwrite upserts by LOAD DATA REPLACE, which takes a third less time than a statement, if that has the same effect.
// It reports false if it has written nothing.
//
// The server updates a row in place where nothing could tell, and else deletes it and inserts another. The catalogue
// rules out all causes of that but a foreign key from another database, which it may hide. So the deletes are counted too.
func (w *writer) overwrite(ctx context.Context, table string, rows rowfile.Rows) (done bool, err error) {
	if rows.Count < replaceRows || w.replaces != nil && !*w.replaces || !w.givesWholeRows() {
		return false, nil
	}
	if bulk, err := w.takesBulk(ctx, rows); !bulk || err != nil {
		return false, err
	}
	if w.replaces == nil {
		plain, err := w.isPlain(ctx)
		if w.replaces = &plain; !plain || err != nil {
			return false, err
		}
	}
	set, undo, release := w.Savepoint("logmill_replace")
	before, err := w.deletes(ctx)
	if errors.Is(err, sql.ErrNoRows) { // it only speaks MySQL's protocol
		return false, nil
	} else if err := cmp.Or(err, w.s.Run(ctx, set)); err != nil {
		return false, err
	}
	refusal := w.loadData(ctx, "REPLACE", table, rows)
	after, err := w.deletes(ctx)
	if class := w.Classify(refusal); err != nil || refusal != nil && class != dialect.BadRow {
		return false, cmp.Or(refusal, err)
	}
	if *w.replaces = refusal == nil && after == before; !*w.replaces {
		return false, w.s.Run(ctx, undo, release)
	}
	return true, w.s.Run(ctx, release)
}

// givesWholeRows reports whether a row that is written takes the place of one row, and keeps nothing of it.
func (w *writer) givesWholeRows() bool {
	written := dialect.Index{Columns: dialect.Names(w.w.Columns)}
	return len(w.w.Table.Unique) == 1 &&
		!slices.ContainsFunc(w.w.Merges, func(m dialect.Merge) bool { return m != dialect.Set && m != dialect.Key }) &&
		!slices.ContainsFunc(w.w.Table.Columns, func(c dialect.Column) bool { return !c.Is(dialect.Generated) && !written.Has(c.Name) })
}

const (
	plainQuery = `SELECT COUNT(*) FROM information_schema.tables ` + ofTable + `
		AND engine = 'InnoDB' AND table_type = 'BASE TABLE'
		AND NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?)
		AND NOT EXISTS (SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = ? AND referenced_table_name = ?)`
	// grantsQuery counts only what is granted to the user and for the table by name, and not through a role or a pattern.
	grantsQuery = `SELECT COUNT(DISTINCT privilege_type) FROM (
			SELECT grantee, privilege_type FROM information_schema.user_privileges /*!80016 WHERE NOT @@partial_revokes */
			UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges WHERE REPLACE(table_schema, '\\_', '_') = CAST(? AS BINARY)
			UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges WHERE table_schema = CAST(? AS BINARY) AND table_name = CAST(? AS BINARY)
		) granted WHERE privilege_type IN ('TRIGGER', 'DELETE') AND REPLACE(grantee, '\'', '') = CAST(CURRENT_USER() AS BINARY)`
)

// isPlain reports whether the table is seen to have no triggers, history or children.
func (w *writer) isPlain(ctx context.Context) (bool, error) {
	name := w.w.Table.Name
	schema, _, err := where(ctx, w.s, w.w.Table.Schema)
	if err != nil {
		return false, err
	}
	// Without the one privilege its triggers are hidden, and REPLACE needs the other.
	if grants, err := w.s.Count(ctx, grantsQuery, schema, schema, name); grants < 2 || err != nil {
		return false, err
	}
	plain, err := w.s.Count(ctx, plainQuery, schema, name, schema, name, schema, name)
	return plain == 1, err
}

// deletes returns how many rows the connection has deleted so far.
func (w *writer) deletes(ctx context.Context) (count int64, err error) {
	var name string
	err = w.s.SQL().QueryRowContext(ctx, "SHOW SESSION STATUS LIKE 'Handler_delete'").Scan(&name, &count)
	return count, err
}

package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/stdlib"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
)

type writer struct {
	Dialect
	s     *dialect.Session
	w     *dialect.Write
	stage dialect.Stage
}

// Prepare implements dialect.Dialect.
func (d Dialect) Prepare(ctx context.Context, s *dialect.Session, w *dialect.Write) (dialect.Writer, error) {
	prepared := &writer{s: s, w: w, stage: dialect.Stage{Dialect: d, Write: w, Name: "pg_temp.logmill_stage"}}
	var setup string
	if w.Impatient {
		setup = "SET LOCAL lock_timeout = '2s';"
	}
	if w.Careful { // so that an error comes with the row that causes it
		setup += "SET CONSTRAINTS ALL IMMEDIATE;"
	}
	if prepared.staged() {
		setup += fmt.Sprintf("CREATE TEMPORARY TABLE logmill_stage ON COMMIT DROP AS %s; ALTER TABLE %s ADD COLUMN %s bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)",
			prepared.stage.Shape(), prepared.stage.Name, dialect.OrderColumn)
	}
	return prepared, s.Run(ctx, setup)
}

func (w *writer) staged() bool {
	return w.w.Mode != dialect.Call && (w.w.Mode != dialect.Insert || w.w.Table.NoBulk)
}

func (w *writer) Finish(ctx context.Context) error {
	return detailed(w.s.Run(ctx, "SET CONSTRAINTS ALL IMMEDIATE"))
}

func (w *writer) Write(ctx context.Context, rows dialect.Batch) (unmatched int64, err error) {
	switch {
	case w.w.Mode == dialect.Call:
		err = w.call(ctx, rows.Rows)
	case w.staged():
		unmatched, err = w.merge(ctx, rows)
	default:
		err = w.copyInto(ctx, dialect.Qualified(w, w.w.Table), rows.Rows)
	}
	return unmatched, detailed(err)
}

func (w *writer) copyInto(ctx context.Context, table string, rows rowfile.Rows) error {
	return w.s.Raw(func(conn any) error {
		statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", table, dialect.List(w, dialect.Names(w.w.Columns)))
		// The count is not compared: a trigger that routes rows elsewhere lowers it, and COPY drops none by itself.
		_, err := conn.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, bytes.NewReader(rows.Text), statement)
		return err
	})
}

func (w *writer) call(ctx context.Context, rows rowfile.Rows) error {
	start := "CALL " + dialect.Qualified(w, w.w.Table)
	if w.w.Table.Function {
		start = "SELECT " + dialect.Qualified(w, w.w.Table)
	}
	script := dialect.Script{Start: start, Between: "; " + start, Literals: slices.Repeat([]dialect.Literal{{Before: "E'", After: "'"}}, len(w.w.Columns))}
	return script.Run(ctx, w.s, rows)
}

func (w *writer) merge(ctx context.Context, rows dialect.Batch) (unmatched int64, err error) {
	stage := w.stage
	if err := w.s.Run(ctx, "TRUNCATE "+stage.Name); err != nil {
		return 0, err
	}
	if err := w.copyInto(ctx, stage.Name, rows.Rows); err != nil {
		return 0, err
	}
	table, winners := dialect.Qualified(w, w.w.Table), stage.Winners(rows.Distinct)
	switch {
	case w.w.Mode == dialect.Insert:
		return 0, w.s.Run(ctx, w.InsertFrom(w.w, stage.Select("FROM "+stage.Name+" s")))
	case w.w.Native() && !w.w.Table.NoBulk:
		return 0, w.s.Run(ctx, fmt.Sprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE %s ON CONFLICT (%s) DO UPDATE SET %s",
			table, dialect.List(w, dialect.Names(w.w.Columns)), stage.Select("FROM "+winners), dialect.List(w, w.w.Keys()),
			w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "t.%s", Fresh: "excluded.%s"})))
	}
	if err := w.s.Run(ctx, fmt.Sprintf("ANALYZE %s; UPDATE %s t SET %s FROM %s WHERE %s", stage.Name, table,
		w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "t.%s", Fresh: "s.%s"}), winners, stage.On())); err != nil {
		return 0, err
	}
	if w.w.Mode == dialect.Update {
		return w.s.Count(ctx, "SELECT COUNT(*) "+stage.Unmatched(stage.Name+" s"))
	}
	return 0, w.s.Run(ctx, w.InsertFrom(w.w, stage.Select(stage.Unmatched(winners))))
}

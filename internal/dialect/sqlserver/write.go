package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

type writer struct {
	Dialect
	s        *dialect.Session
	w        *dialect.Write
	columns  []dialect.Column
	encoders []encoder
}

// Prepare implements dialect.Dialect.
func (Dialect) Prepare(ctx context.Context, s *dialect.Session, w *dialect.Write) (dialect.Writer, error) {
	prepared := &writer{s: s, w: w, columns: w.Stored(typeOf)}
	for _, c := range prepared.columns {
		prepared.encoders = append(prepared.encoders, encoderFor(c).remembering())
	}
	if w.Impatient {
		return prepared, s.Run(ctx, "SET LOCK_TIMEOUT 2000")
	}
	return prepared, nil
}

// Finish has nothing to do, because SQL Server defers no check.
func (*writer) Finish(context.Context) error { return nil }

func (w *writer) Write(ctx context.Context, rows dialect.Batch) (int64, error) {
	if w.w.Mode == dialect.Call {
		return 0, w.call(ctx, rows.Rows)
	}
	ascii := value.IsASCII(rows.Text)
	converts := slices.ContainsFunc(w.columns, func(c dialect.Column) bool { return stagedType(c, ascii) != c.Declared })
	if w.w.Mode == dialect.Insert && !converts && !w.w.Table.NoBulk && !writesIdentity(w.w) && w.w.Hints == "" {
		return 0, w.copyInto(ctx, dialect.Qualified(w, w.w.Table), rows.Rows, false)
	}
	stage, err := w.stage(ctx, rows.Rows, ascii)
	if err != nil {
		return 0, err
	}
	if w.w.Mode == dialect.Insert {
		stored, err := w.s.Exec(ctx, w.InsertFrom(w.w, stage.Select("FROM "+stage.Name+" s")))
		return 0, cmp.Or(err, checkStored(stored, rows.Count))
	}
	return w.merge(ctx, stage, rows.Distinct)
}

// copyInto bulk-copies rows, which constraints, triggers and defaults then treat as an INSERT's.
func (w *writer) copyInto(ctx context.Context, table string, rows rowfile.Rows, numbered bool) error {
	names := dialect.Names(w.columns)
	if numbered {
		names = append(names, dialect.OrderColumn)
	}
	return w.s.Raw(func(conn any) (err error) {
		bulk := conn.(*mssql.Conn).CreateBulkContext(ctx, table, names)
		bulk.Options = mssql.BulkOptions{CheckConstraints: true, FireTriggers: true, KeepNulls: true}
		var values []any
		sent := 0
		for row := range rows.All {
			if values, err = w.encode(values[:0], row); err != nil {
				break
			}
			if sent++; numbered {
				values = append(values, sent)
			}
			if err = bulk.AddRow(values); err != nil {
				break
			}
		}
		// A copy is always finished, because a rollback would land among its rows.
		stored, refusal := bulk.Done()
		return cmp.Or(refusal, err, checkStored(stored, sent))
	})
}

// checkStored notices the rows that an index with IGNORE_DUP_KEY drops. Triggers can only raise the count.
func checkStored(stored int64, sent int) error {
	if stored < int64(sent) {
		return &dialect.ClassedError{Class: dialect.Duplicate, Err: fmt.Errorf("the server stored %d rows of %d, and ignored the rest as duplicates", stored, sent)}
	}
	return nil
}

const stageTable = "[#logmill_stage]"

// stage copies rows into a temporary table, and returns a view of it with the target's types.
func (w *writer) stage(ctx context.Context, rows rowfile.Rows, ascii bool) (dialect.Stage, error) {
	definitions, view := []string{dialect.OrderColumn + " int NULL"}, []string{dialect.OrderColumn}
	for _, c := range w.columns {
		name, typ := w.Quote(c.Name), stagedType(c, ascii)
		// Its text would otherwise have the collation of tempdb.
		if definitions = append(definitions, name+" "+collated(typ, c)+" NULL"); typ != c.Declared {
			name = fmt.Sprintf("CAST(%s AS %s) AS %[1]s", name, c.Declared)
		}
		view = append(view, name)
	}
	stage := dialect.Stage{Dialect: w, Write: w.w, Name: fmt.Sprintf("(SELECT %s FROM %s)", strings.Join(view, ", "), stageTable)}
	// A statement with arguments would take the table with it when it ended.
	if err := w.s.Run(ctx, "DROP TABLE IF EXISTS "+stageTable, fmt.Sprintf("CREATE TABLE %s (%s)", stageTable, strings.Join(definitions, ", "))); err != nil {
		return stage, err
	}
	return stage, w.copyInto(ctx, stageTable, rows, true)
}

// merge holds each key from the UPDATE on, even one that is absent, so that no other writer can add it before the INSERT.
func (w *writer) merge(ctx context.Context, stage dialect.Stage, distinct bool) (unmatched int64, err error) {
	target, winners := dialect.Qualified(w, w.w.Table)+" t WITH (UPDLOCK, SERIALIZABLE)", stage.Winners(distinct)
	if changes := w.w.Changes(w, dialect.Spelling{Column: "%s", Old: "t.%s", Fresh: "s.%s"}); changes != "" {
		if err := w.s.Run(ctx, fmt.Sprintf("UPDATE t SET %s FROM %s JOIN %s ON %s", changes, target, winners, stage.On())); err != nil {
			return 0, err
		}
	}
	absent := fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s)", target, stage.On())
	if w.w.Mode == dialect.Update {
		return w.s.Count(ctx, "SELECT COUNT(*) FROM "+stage.Name+" s"+absent)
	}
	return 0, w.s.Run(ctx, w.InsertFrom(w.w, stage.Select("FROM "+winners+absent)))
}

// maxArguments is what a request can hold, beside the two that carry its statement.
const maxArguments = 2098

func (w *writer) call(ctx context.Context, rows rowfile.Rows) (err error) {
	var calls []string
	var values, arguments []any
	left := rows.Count
	for row := range rows.All {
		if values, err = w.encode(values[:0], row); err != nil {
			return err
		}
		marks := slices.Repeat([]string{"NULL"}, len(values)) // a nil argument would be text, which bytes do not take
		for i, v := range values {
			if v != nil {
				arguments = append(arguments, v)
				marks[i] = fmt.Sprint("@p", len(arguments))
			}
		}
		calls = append(calls, "EXEC "+dialect.Qualified(w, w.w.Table)+" "+strings.Join(marks, ", "))
		if left--; left == 0 || (len(calls)+1)*len(values) > maxArguments {
			if _, err := w.s.Exec(ctx, strings.Join(calls, "; "), arguments...); err != nil {
				return err
			}
			calls, arguments = calls[:0], arguments[:0]
		}
	}
	return nil
}

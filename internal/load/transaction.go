package load

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// A transaction writes batches of rows into one table.
type transaction struct {
	db      *database.DB
	session *dialect.Session
	plan    dialect.Write
	writer  dialect.Writer
	// inserter serves an Upsert whose rows are all new.
	inserter dialect.Writer
	// merge, if set, changes rows that may meet others already there.
	merge func(context.Context, rowfile.Rows) (rowfile.Rows, error)
}

// begin opens a transaction. The caller commits it, after finish, through the Session.
func begin(ctx context.Context, db *database.DB, s *dialect.Session, plan dialect.Write) (*transaction, error) {
	if err := s.Begin(ctx); err != nil {
		return nil, err
	}
	return join(ctx, db, s, plan)
}

// join is begin within a transaction that is open.
func join(ctx context.Context, db *database.DB, s *dialect.Session, plan dialect.Write) (t *transaction, err error) {
	t = &transaction{db: db, session: s, plan: plan}
	if t.writer, err = db.Prepare(ctx, s, &t.plan); err != nil {
		return nil, err
	}
	if plan.Native() && !plan.Careful && !plan.Table.NoRollback && !plan.Table.NoBulk {
		plan.Mode = dialect.Insert
		t.inserter, err = db.Prepare(ctx, s, &plan)
	}
	return t, err
}

// fewRows are upserted without asking whether they could be inserted.
const fewRows = 500

// write returns the number of an Update's rows that matched nothing.
func (t *transaction) write(ctx context.Context, rows dialect.Batch) (unmatched int64, err error) {
	if rows.Count == 0 {
		return 0, nil
	}
	if t.inserter != nil && rows.Distinct && (rows.Count > fewRows || t.merge != nil) {
		vacant, err := t.isVacant(ctx, rows.Rows)
		if err != nil {
			return 0, err
		}
		if vacant {
			if _, err = t.try(ctx, t.inserter, rows); err == nil || t.db.Classify(err) != dialect.Duplicate {
				return 0, err
			}
		}
	}
	if t.merge != nil {
		if rows.Rows, err = t.merge(ctx, rows.Rows); err != nil {
			return 0, err
		}
	}
	return t.writer.Write(ctx, rows)
}

// try writes rows so that, if one is refused, the transaction is left as it was.
func (t *transaction) try(ctx context.Context, writer dialect.Writer, rows dialect.Batch) (unmatched int64, err error) {
	set, undo, release := t.db.Savepoint(savepoint)
	if err := t.session.Run(ctx, set); err != nil {
		return 0, err
	}
	if unmatched, err = writer.Write(ctx, rows); err == nil {
		return unmatched, t.session.Run(ctx, release)
	}
	if !refusedRow(t.db, err) {
		return 0, err
	}
	if lost := t.session.Run(ctx, undo, release); lost != nil && (t.db.Transient(lost) || ctx.Err() != nil) {
		return 0, lost
	} else if lost != nil {
		return 0, &endedError{&dialect.ClassedError{Class: dialect.BadRow, Err: err}}
	}
	return 0, err
}

const savepoint = "logmill"

// An endedError is a refusal that took the whole transaction with it, as a trigger's may.
type endedError struct{ error }

func (e *endedError) Unwrap() error { return e.error }

func refusedRow(db *database.DB, err error) bool {
	class := db.Classify(err)
	return class == dialect.BadRow || class == dialect.Duplicate
}

// finish raises any error that would otherwise wait for the commit.
func (t *transaction) finish(ctx context.Context) error { return t.writer.Finish(ctx) }

// isVacant guesses whether sorted rows are all new, so that they can take the bulk path: it looks for any row
// between their first and last, in the order of the key's index. If the guess is wrong, the index says so.
func (t *transaction) isVacant(ctx context.Context, rows rowfile.Rows) (bool, error) {
	keys := t.plan.Keys()
	index := t.plan.Table.Unique[slices.IndexFunc(t.plan.Table.Unique, func(index dialect.Index) bool { return index.Is(keys) })]
	var args []any
	// Spelt out, because not every database can use an index to compare whole rows.
	var bound func(columns []string, row []byte, operator string) string
	bound = func(columns []string, row []byte, operator string) string {
		i := slices.IndexFunc(t.plan.Columns, func(c dialect.Column) bool { return strings.EqualFold(c.Name, columns[0]) })
		c, field := t.plan.Columns[i], rowfile.FieldAt(row, i)
		if rowfile.IsNull(field) || c.Kind > value.Date || c.Is(dialect.KeepsOffset) { // not every database compares those with text
			return "1 = 1"
		}
		compare := func(operator string) string {
			args = append(args, string(rowfile.AppendUnescaped(nil, field)))
			return t.db.Quote(columns[0]) + " " + operator + " " + t.db.Placeholder(len(args), c.Kind)
		}
		if len(columns) == 1 {
			return compare(operator + "=")
		}
		return fmt.Sprintf("%s AND (%s OR %s)", compare(operator+"="), compare(operator), bound(columns[1:], row, operator))
	}
	condition := bound(index.Columns, rows.First(), ">") + " AND " + bound(index.Columns, rows.Last(), "<")
	_, err := t.session.Count(ctx, t.db.Some(1, "1", "FROM "+dialect.Qualified(t.db, t.plan.Table)+" WHERE "+condition), args...)
	if errors.Is(err, sql.ErrNoRows) {
		return true, nil
	}
	return false, err
}

package mysql

import (
	"context"
	"fmt"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

type writer struct {
	Dialect
	s        *dialect.Session
	w        *dialect.Write
	literals []dialect.Literal
	// replaces, once it is known, says whether REPLACE has the effect of an Upsert.
	replaces *bool
}

// conversion returns the calls that turn a column's text into its value, if it needs any.
func conversion(c dialect.Column) (before, after string) {
	if c.Kind == value.Binary {
		return "UNHEX(SUBSTRING(", ", 3))"
	} else if strings.HasPrefix(c.Declared, "bit(") {
		return "CAST(", " AS UNSIGNED)"
	}
	return "", ""
}

// Prepare implements dialect.Dialect.
func (Dialect) Prepare(ctx context.Context, s *dialect.Session, w *dialect.Write) (dialect.Writer, error) {
	literals := make([]dialect.Literal, len(w.Columns))
	for i, c := range w.Columns {
		if before, after := conversion(c); c.Kind != value.Int {
			literals[i] = dialect.Literal{Before: before + "'", After: "'" + after}
		}
	}
	var err error
	if w.Impatient {
		err = s.Run(ctx, "SET SESSION innodb_lock_wait_timeout = 2")
	}
	return &writer{s: s, w: w, literals: literals}, err
}

// Finish has nothing to do, because MySQL defers no check.
func (*writer) Finish(context.Context) error { return nil }

func (w *writer) Write(ctx context.Context, rows dialect.Batch) (int64, error) {
	table := dialect.Qualified(w, w.w.Table)
	switch {
	case w.w.Mode == dialect.Insert:
		return 0, w.insert(ctx, table, rows.Rows)
	case w.w.Mode == dialect.Call:
		return 0, dialect.Script{Start: "CALL " + table, Between: "; CALL " + table, Literals: w.literals}.Run(ctx, w.s, rows.Rows)
	case w.w.Native():
		return 0, w.upsert(ctx, table, rows.Rows)
	}
	return w.merge(ctx, rows)
}

// values sends rows as literals. In strict mode, the server refuses any that do not fit.
func (w *writer) values(ctx context.Context, table, end string, rows rowfile.Rows) error {
	start := fmt.Sprintf("INSERT INTO %s (%s) VALUES ", table, dialect.List(w, dialect.Names(w.w.Columns)))
	return dialect.Script{Start: start, Between: ",", End: end, Literals: w.literals}.Run(ctx, w.s, rows)
}

func (w *writer) insert(ctx context.Context, table string, rows rowfile.Rows) error {
	if bulk, err := w.takesBulk(ctx, rows); err != nil {
		return err
	} else if bulk {
		return w.loadData(ctx, "", table, rows)
	}
	return w.values(ctx, table, "", rows)
}

func (w *writer) upsert(ctx context.Context, table string, rows rowfile.Rows) error {
	if done, err := w.overwrite(ctx, table, rows); done || err != nil {
		return err
	}
	merge := w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "%s", Fresh: "VALUES(%s)"})
	return w.values(ctx, table, " ON DUPLICATE KEY UPDATE "+merge, rows)
}

// hashJoins lets MariaDB match on columns without an index in linear time, as MySQL does by itself.
const hashJoins = "/*M! SET STATEMENT join_cache_level = 4, join_buffer_size = 16777216, join_buffer_space_limit = 16777216 FOR */ "

// merge updates, and for an Upsert inserts, through a temporary table.
func (w *writer) merge(ctx context.Context, rows dialect.Batch) (unmatched int64, err error) {
	stage := dialect.Stage{Dialect: w, Write: w.w, Name: "logmill_stage"}
	// Emptying it would commit, or be slower.
	if err := w.s.Run(ctx, "DROP TEMPORARY TABLE IF EXISTS "+stage.Name, fmt.Sprintf(
		"CREATE TEMPORARY TABLE %s (%s INT NOT NULL AUTO_INCREMENT PRIMARY KEY%s) %s", stage.Name, dialect.OrderColumn, w.stageIndex(), stage.Shape()),
	); err != nil {
		return 0, err
	}
	if err := w.insert(ctx, stage.Name, rows.Rows); err != nil {
		return 0, err
	}
	winners := stage.Winners(rows.Distinct)
	if err := w.s.Run(ctx, fmt.Sprintf("UPDATE %s t JOIN %s ON %s SET %s", dialect.Qualified(w, w.w.Table), winners, stage.On(),
		w.w.Assignments(w, dialect.Spelling{Column: "t.%s", Old: "t.%s", Fresh: "s.%s"}))); err != nil {
		return 0, err
	}
	if w.w.Mode == dialect.Update {
		return w.s.Count(ctx, hashJoins+"SELECT COUNT(*) "+stage.Unmatched(stage.Name+" s"))
	}
	return 0, w.s.Run(ctx, hashJoins+w.InsertFrom(w.w, stage.Select(stage.Unmatched(winners))))
}

// stageIndex gives a join an index on one side, if the target has none.
func (w *writer) stageIndex() string {
	const prefix, most = 100, 6 // together they fit any index
	var parts []string
	for i, c := range w.w.Columns {
		switch {
		case w.w.Merges[i] != dialect.Key || c.Kind == value.JSON || len(parts) == most:
		case (c.Kind == value.Text || c.Kind == value.Binary) && c.Width > prefix:
			parts = append(parts, fmt.Sprintf("%s(%d)", w.Quote(c.Name), prefix))
		default:
			parts = append(parts, w.Quote(c.Name))
		}
	}
	if w.w.Indexed() || len(parts) == 0 {
		return ""
	}
	return ", KEY (" + strings.Join(parts, ", ") + ")"
}

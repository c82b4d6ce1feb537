package mysql

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// fewRows go in an INSERT, which takes fewer round trips.
const fewRows = 200

type writer struct {
	Dialect
	s        *dialect.Session
	w        *dialect.Write
	literals []dialect.Literal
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
		merge := w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "%s", Fresh: "VALUES(%s)"})
		return 0, w.values(ctx, table, " ON DUPLICATE KEY UPDATE "+merge, rows.Rows)
	}
	return w.merge(ctx, rows)
}

// values sends rows as literals. In strict mode, the server refuses any that do not fit.
func (w *writer) values(ctx context.Context, table, end string, rows rowfile.Rows) error {
	start := fmt.Sprintf("INSERT INTO %s (%s) VALUES ", table, dialect.List(w, dialect.Names(w.w.Columns)))
	return dialect.Script{Start: start, Between: ",", End: end, Literals: w.literals}.Run(ctx, w.s, rows)
}

func (w *writer) insert(ctx context.Context, table string, rows rowfile.Rows) error {
	// A table that cannot roll back would keep what LOAD DATA made of a bad value.
	if w.w.Bulk == dialect.Only || !w.w.Careful && !w.w.Table.NoRollback && !w.w.Table.NoBulk &&
		(rows.Count > fewRows || len(rows.Text) > dialect.StatementSize || w.w.Bulk == dialect.WhereAllowed) {
		allowed, err := w.s.Count(ctx, "SELECT @@local_infile")
		if err != nil {
			return err
		}
		if allowed != 0 {
			return w.loadData(ctx, table, rows)
		} else if w.w.Bulk == dialect.Only {
			return errors.New("it is loaded by LOAD DATA LOCAL alone, which the server refuses: SET GLOBAL local_infile = 1")
		}
	}
	return w.values(ctx, table, "", rows)
}

// readers numbers the driver's readers, whose registry is shared by the whole process.
var readers atomic.Int64

// loadData runs LOAD DATA LOCAL, which turns errors into warnings even in strict mode. It turns them back.
func (w *writer) loadData(ctx context.Context, table string, rows rowfile.Rows) error {
	name := "logmill" + strconv.FormatInt(readers.Add(1), 10)
	driver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(rows.Text) })
	defer driver.DeregisterReaderHandler(name)
	stored, err := w.s.Exec(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 %s", name, table, w.fields()))
	if err != nil {
		return err
	}
	err = w.s.Each(ctx, func(rows *sql.Rows) error {
		var level string
		var warning driver.MySQLError
		if err := rows.Scan(&level, &warning.Number, &warning.Message); err != nil || warning.Number == unsafeToLog {
			return err
		}
		return &warning
	}, "SHOW WARNINGS LIMIT 2")
	if err == nil && stored != int64(rows.Count) {
		err = &driver.MySQLError{Message: fmt.Sprintf("the server stored %d rows of %d", stored, rows.Count)}
	}
	return err
}

// fields returns the clauses of LOAD DATA that say where each field goes.
func (w *writer) fields() string {
	var fields, conversions []string
	for i, c := range w.w.Columns {
		field := w.Quote(c.Name)
		if before, after := conversion(c); before != "" {
			conversions = append(conversions, fmt.Sprintf("%s = %s@f%d%s", field, before, i, after))
			field = fmt.Sprint("@f", i)
		}
		fields = append(fields, field)
	}
	if len(conversions) == 0 {
		return "(" + strings.Join(fields, ", ") + ")"
	}
	return "(" + strings.Join(fields, ", ") + ") SET " + strings.Join(conversions, ", ")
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

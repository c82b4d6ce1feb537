package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// argumentsPerStatement is where a longer statement stops being faster.
const argumentsPerStatement = 256

const scratchIndex = `"logmill_scratch"`

type writer struct {
	Dialect
	s *dialect.Session
	w *dialect.Write
	// statements are closed by their transaction.
	statements map[string]*sql.Stmt
	indexed    bool
}

// Prepare implements dialect.Dialect.
func (d Dialect) Prepare(ctx context.Context, s *dialect.Session, w *dialect.Write) (dialect.Writer, error) {
	prepared := &writer{s: s, w: w, statements: map[string]*sql.Stmt{}, indexed: w.Mode != dialect.Insert && !w.Indexed()}
	if prepared.indexed { // else each row would scan the table
		return prepared, s.Run(ctx, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", scratchIndex, d.Quote(w.Table.Name), dialect.List(d, w.Keys())))
	}
	return prepared, nil
}

func (w *writer) Finish(ctx context.Context) error {
	if w.indexed {
		return w.s.Run(ctx, "DROP INDEX "+scratchIndex)
	}
	return nil
}

func (w *writer) exec(ctx context.Context, text string, args []any) (changed int64, err error) {
	statement := w.statements[text]
	if statement == nil {
		if statement, err = w.s.SQL().PrepareContext(ctx, text); err != nil {
			return 0, err
		}
		w.statements[text] = statement
	}
	// The driver starts a goroutine for each statement that can be cancelled.
	result, err := statement.ExecContext(context.WithoutCancel(ctx), args...)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (w *writer) Write(ctx context.Context, rows dialect.Batch) (int64, error) {
	if err := checkDigits(w.w.Columns, rows.Rows); err != nil {
		return 0, err
	}
	if w.w.Mode != dialect.Insert && !w.w.Native() {
		return w.update(ctx, rows.Rows)
	}
	perStatement, left := max(1, argumentsPerStatement/len(w.w.Columns)), rows.Count
	full := w.insert(perStatement)
	var args []any
	for row := range rows.All {
		args = appendArguments(args, w.w.Columns, row)
		statement, n := full, len(args)/len(w.w.Columns)
		if left--; n < perStatement && left > 0 {
			continue
		} else if n < perStatement {
			statement = w.insert(n)
		}
		if _, err := w.exec(ctx, statement, args); err != nil {
			return 0, err
		}
		args = args[:0]
	}
	return 0, nil
}

func (w *writer) insert(rows int) string {
	row := "(?" + strings.Repeat(",?", len(w.w.Columns)-1) + ")"
	// OR ABORT overrides a table's own ON CONFLICT, which could drop or replace rows.
	statement := fmt.Sprintf("INSERT OR ABORT INTO %s VALUES %s%s", w.w.Target(w), row, strings.Repeat(","+row, rows-1))
	if w.w.Native() {
		statement += fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", dialect.List(w, w.w.Keys()),
			w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "%s", Fresh: "excluded.%s", Add: add}))
	}
	return statement
}

// update takes a statement for each row, which costs no round trip here.
func (w *writer) update(ctx context.Context, rows rowfile.Rows) (unmatched int64, err error) {
	var fields []string
	for _, c := range w.w.Columns {
		fields = append(fields, "? AS "+w.Quote(c.Name))
	}
	update, insert := fmt.Sprintf("UPDATE OR ABORT %s AS t SET %s FROM (SELECT %s) s WHERE %s", w.Quote(w.w.Table.Name),
		w.w.Assignments(w, dialect.Spelling{Column: "%s", Old: "t.%s", Fresh: "s.%s", Add: add}),
		strings.Join(fields, ", "), dialect.Stage{Dialect: w, Write: w.w}.On()), w.insert(1)
	var args []any
	for row := range rows.All {
		args = appendArguments(args[:0], w.w.Columns, row)
		changed, err := w.exec(ctx, update, args)
		if err == nil && changed == 0 && w.w.Mode == dialect.Upsert {
			_, err = w.exec(ctx, insert, args)
		} else if changed == 0 {
			unmatched++
		}
		if err != nil {
			return 0, err
		}
	}
	return unmatched, nil
}

// exactDigits is how many a decimal can have, since it is held as floating point.
const exactDigits = 15

// exact reports whether a column's values must keep every digit. A sum of floats has more, and need not.
func exact(c *dialect.Column) bool { return c.Kind == value.Decimal && c.Width <= value.MaxDigits }

// add keeps sums exact, which SQLite's own addition does not.
func add(c dialect.Column, a, b string) string {
	// This is 0 if a condition is false, and otherwise an error: the abs of the least integer.
	const overflowIf = "(abs((%s) * -9223372036854775807 - 1) - 1)"
	sum := a + " + " + b
	switch {
	case c.Kind != value.Decimal: // an overflow turns to floating point
		return sum + " + " + fmt.Sprintf(overflowIf, "typeof("+sum+") = 'real'")
	case exact(&c):
		sum += " + " + fmt.Sprintf(overflowIf, fmt.Sprintf("abs(%s) >= 1e%d", sum, exactDigits-c.Scale))
	}
	return fmt.Sprintf("round(%s, %d)", sum, c.Scale)
}

// checkDigits refuses a decimal that would be rounded.
func checkDigits(columns []dialect.Column, rows rowfile.Rows) error {
	for i := range columns {
		if !exact(&columns[i]) || columns[i].Width == 0 {
			continue
		}
		for row := range rows.All {
			if field := rowfile.FieldAt(row, i); len(field) > exactDigits && bytes.IndexByte(field, '.') >= 0 &&
				len(bytes.ReplaceAll(bytes.Trim(field, "-0."), []byte("."), nil)) > exactDigits {
				return &dialect.ClassedError{Class: dialect.BadRow, Err: fmt.Errorf(
					"column %s, value %s: SQLite keeps %d digits of a decimal: use fewer decimal places, or another database", columns[i].Name, field, exactDigits)}
			}
		}
	}
	return nil
}

func appendArguments(args []any, columns []dialect.Column, row []byte) []any {
	for _, c := range columns {
		var field []byte
		field, row = rowfile.CutField(row)
		args = append(args, argument(c, field))
	}
	return args
}

func argument(c dialect.Column, field []byte) any {
	if rowfile.IsNull(field) {
		return nil
	}
	switch c.Kind {
	case value.Binary:
		return rowfile.DecodeHex(field)
	case value.Int, value.Bool, value.Decimal, value.Float:
		if n, ok := value.Integer.ParseNumber(field); ok && c.Kind != value.Float {
			return n
		}
		if f, err := strconv.ParseFloat(string(field), 64); err == nil && c.Kind != value.Int {
			return f
		}
	}
	var short [128]byte
	return string(rowfile.AppendUnescaped(short[:0], field))
}

package sqlite

import (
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

// Write implements dialect.Dialect.
func (d Dialect) Write(ctx context.Context, s *dialect.Session, w *dialect.Write, rows rowfile.Rows) (err error) {
	perStatement := max(1, argumentsPerStatement/len(w.Columns))
	var statement *sql.Stmt
	var args []any
	defer func() {
		if statement != nil {
			err = cmp.Or(err, statement.Close())
		}
	}()
	// The driver starts a goroutine for each statement that can be cancelled.
	uninterrupted := context.WithoutCancel(ctx)
	left, prepared := rows.Count, 0
	for row := range rows.All {
		args = appendArguments(args, w.Columns, row)
		n := len(args) / len(w.Columns)
		if left--; n < perStatement && left > 0 {
			continue
		}
		if n != prepared { // the transaction closes the one before
			if statement, err = s.SQL().PrepareContext(ctx, d.insert(w, n)); err != nil {
				return err
			}
			prepared = n
		}
		if _, err := statement.ExecContext(uninterrupted, args...); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		args = args[:0]
	}
	return nil
}

func (d Dialect) insert(w *dialect.Write, rows int) string {
	row := "(?" + strings.Repeat(",?", len(w.Columns)-1) + ")"
	// OR ABORT overrides a table's own ON CONFLICT, which could drop or replace rows.
	statement := fmt.Sprintf("INSERT OR ABORT INTO %s (%s) VALUES %s%s",
		d.Quote(w.Table.Name), dialect.List(d, dialect.Names(w.Columns)), row, strings.Repeat(","+row, rows-1))
	if w.Mode == dialect.Upsert {
		statement += fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s", dialect.List(d, w.Keys()), w.Assignments(d, "%s", "excluded.%s", add))
	}
	return statement
}

// add keeps sums exact, which SQLite's own addition does not.
func add(c dialect.Column, a, b string) string {
	if c.Kind == value.Decimal { // held as floating point
		return fmt.Sprintf("round(%s + %s, %d)", a, b, c.Scale)
	}
	// An overflow turns to floating point, whereas abs of the least integer is an error.
	return fmt.Sprintf("%s + %s + (abs((typeof(%[1]s + %[2]s) = 'real') * -9223372036854775807 - 1) - 1)", a, b)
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
	case value.Int:
		if n, ok := c.ParseNumber(field); ok {
			return n
		}
	case value.Decimal:
		if f, err := strconv.ParseFloat(string(field), 64); err == nil {
			return f
		}
	}
	var short [128]byte
	return string(rowfile.AppendUnescaped(short[:0], field))
}

package load

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/rowfile"
)

// fewRows are upserted without asking whether they could be inserted.
const fewRows = 500

// isVacant guesses whether sorted rows are all new, so that they can take the bulk path: it looks for any row
// between their first and last, by as many of their leading columns as the table is ordered by.
// If the guess is wrong, the unique index says so.
func isVacant(ctx context.Context, db *database.DB, s *dialect.Session, w *dialect.Write, ordered int, rows rowfile.Rows) (bool, error) {
	if rows.Count <= fewRows {
		return false, nil
	}
	query := "SELECT 1 FROM " + db.Quote(w.Table.Name)
	var args []any
	// Spelt out, because not every database can use an index to compare whole rows.
	var bound func(columns []dialect.Column, row []byte, operator string) string
	bound = func(columns []dialect.Column, row []byte, operator string) string {
		field, rest := rowfile.CutField(row)
		compare := func(operator string) string {
			args = append(args, string(rowfile.AppendUnescaped(nil, field)))
			return db.Quote(columns[0].Name) + " " + operator + " " + db.Placeholder(len(args))
		}
		if len(columns) == 1 {
			return compare(operator + "=")
		}
		return fmt.Sprintf("%s AND (%s OR %s)", compare(operator+"="), compare(operator), bound(columns[1:], rest, operator))
	}
	if ordered > 0 {
		query += " WHERE " + bound(w.Columns[:ordered], rows.First(), ">") + " AND " + bound(w.Columns[:ordered], rows.Last(), "<")
	}
	err := s.SQL().QueryRowContext(ctx, query+" LIMIT 1", args...).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return true, nil
	}
	return false, err
}

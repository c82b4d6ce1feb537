package mysql

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
)

const (
	// fewRows go in an INSERT, which takes fewer round trips.
	fewRows = 200
	// statementSize is well below any server's max_allowed_packet.
	statementSize = 512 << 10
)

// Write implements dialect.Dialect.
func (d Dialect) Write(ctx context.Context, s *dialect.Session, w *dialect.Write, rows rowfile.Rows) error {
	target := fmt.Sprintf("%s (%s)", d.Quote(w.Table.Name), dialect.List(d, dialect.Names(w.Columns)))
	if w.Mode == dialect.Upsert {
		return insert(ctx, s, target, " ON DUPLICATE KEY UPDATE "+w.Assignments(d, "%s", "VALUES(%s)", dialect.Plus), rows)
	}
	var allowed bool
	if rows.Count > fewRows {
		if err := s.SQL().QueryRowContext(ctx, "SELECT @@local_infile").Scan(&allowed); err != nil {
			return err
		}
	}
	if !allowed {
		return insert(ctx, s, target, "", rows)
	}
	return d.loadData(ctx, s, w, rows)
}

// insert sends rows as literals. In strict mode, the server refuses any that do not fit.
func insert(ctx context.Context, s *dialect.Session, target, suffix string, rows rowfile.Rows) error {
	statement := []byte("INSERT INTO " + target + " VALUES ")
	start, sent := len(statement), 0
	for row := range rows.All {
		statement = append(appendValues(statement, row), ',')
		if sent++; len(statement) >= statementSize || sent == rows.Count {
			if _, err := s.Exec(ctx, string(statement[:len(statement)-1])+suffix); err != nil {
				return err
			}
			statement = statement[:start]
		}
	}
	return nil
}

// appendValues relies on a field's escapes being those of a string literal, which leaves only the quote.
func appendValues(dst, row []byte) []byte {
	dst = append(dst, '(')
	for field := range bytes.SplitSeq(row, []byte("\t")) {
		switch {
		case rowfile.IsNull(field):
			dst = append(dst, "NULL,"...)
			continue
		case bytes.IndexByte(field, '\'') >= 0:
			field = bytes.ReplaceAll(field, []byte("'"), []byte("''"))
		}
		dst = append(append(append(dst, '\''), field...), "',"...)
	}
	dst[len(dst)-1] = ')'
	return dst
}

// readers numbers the driver's readers, whose registry is shared by the whole process.
var readers atomic.Int64

// loadData runs LOAD DATA LOCAL, which turns errors into warnings even in strict mode. It turns them back.
func (d Dialect) loadData(ctx context.Context, s *dialect.Session, w *dialect.Write, rows rowfile.Rows) error {
	name := "logmill" + strconv.FormatInt(readers.Add(1), 10)
	driver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(rows.Text) })
	defer driver.DeregisterReaderHandler(name)
	stored, err := s.Exec(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 (%s)",
		name, d.Quote(w.Table.Name), dialect.List(d, dialect.Names(w.Columns))))
	if err != nil {
		return err
	}
	err = s.Each(ctx, func(rows *sql.Rows) error {
		var level string
		var warning driver.MySQLError
		if err := rows.Scan(&level, &warning.Number, &warning.Message); err != nil {
			return err
		}
		return &warning
	}, "SHOW WARNINGS LIMIT 1")
	if err == nil && stored != int64(rows.Count) {
		err = fmt.Errorf("the server stored %d rows of %d", stored, rows.Count)
	}
	return err
}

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

// takesBulk reports whether rows should go by LOAD DATA, and may.
func (w *writer) takesBulk(ctx context.Context, rows rowfile.Rows) (bool, error) {
	many := rows.Count > fewRows || len(rows.Text) > dialect.StatementSize || w.w.Bulk == dialect.WhereAllowed
	// A table that cannot roll back would keep what LOAD DATA made of a bad value.
	if w.w.Bulk != dialect.Only && (!many || w.w.Careful || w.w.Table.NoRollback || w.w.Table.NoBulk) {
		return false, nil
	}
	allowed, err := w.s.Count(ctx, "SELECT @@local_infile")
	if err == nil && allowed == 0 && w.w.Bulk == dialect.Only {
		err = errors.New("it is loaded by LOAD DATA LOCAL alone, which the server refuses: SET GLOBAL local_infile = 1")
	}
	return allowed != 0, err
}

// readers numbers the driver's readers, whose registry is shared by the whole process.
var readers atomic.Int64

// loadData runs LOAD DATA LOCAL, which turns errors into warnings even in strict mode. It turns them back.
func (w *writer) loadData(ctx context.Context, onDuplicate, table string, rows rowfile.Rows) error {
	name := "logmill" + strconv.FormatInt(readers.Add(1), 10)
	driver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(rows.Text) })
	defer driver.DeregisterReaderHandler(name)
	charset := "utf8mb4"
	if value.IsASCII(rows.Text) { // the server reads that faster
		charset = "ascii"
	}
	stored, err := w.s.Exec(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' %s INTO TABLE %s CHARACTER SET %s %s", name, onDuplicate, table, charset, w.fields()))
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
	// A row that is replaced counts twice.
	if sent := int64(rows.Count); err == nil && (stored < sent || stored > sent && onDuplicate == "") {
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

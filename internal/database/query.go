package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// A Cell is a value of a query's result.
type Cell struct {
	Text         string
	Null, Number bool
}

// An Answer is a query's result.
type Answer struct {
	Columns []string
	Rows    [][]Cell
}

var (
	// inert matches the parts of a statement in which a semicolon ends nothing.
	inert   = regexp.MustCompile(`'[^']*'|"[^"]*"|` + "`[^`]*`" + `|--[^\n]*|(?s:/\*.*?\*/)`)
	reading = regexp.MustCompile(`(?i)^[\s(]*(select|with|values|table|show|explain|describe|desc|pragma)\b`)
	// A read-only session may still write a file.
	toFile = regexp.MustCompile(`(?i)\binto\s+(outfile|dumpfile)\b`)
)

// CheckQuery refuses what is plainly not one query. The read-only session refuses the rest.
func CheckQuery(query string) error {
	bare := strings.TrimRight(inert.ReplaceAllString(query, " "), "; \t\r\n")
	if strings.Contains(bare, ";") {
		return errors.New("that is more than one statement: give one at a time")
	}
	if !reading.MatchString(bare) || toFile.MatchString(bare) {
		return errors.New("only read-only statements are run: start with SELECT, WITH, SHOW or EXPLAIN")
	}
	return nil
}

// Query returns the whole result of a statement.
func (db *DB) Query(ctx context.Context, query string) (answer Answer, err error) {
	err = db.With(ctx, func(s *dialect.Session) error {
		rows, err := s.SQL().QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		scanners := make([]any, len(types))
		for _, t := range types {
			answer.Columns = append(answer.Columns, t.Name())
		}
		for rows.Next() {
			row := make([]Cell, len(types))
			for i, t := range types {
				scanners[i] = cellScanner{&row[i], strings.ToUpper(t.DatabaseTypeName())}
			}
			if err := rows.Scan(scanners...); err != nil {
				return err
			}
			answer.Rows = append(answer.Rows, row)
		}
		return rows.Err()
	})
	return answer, err
}

type cellScanner struct {
	*Cell
	declared string
}

var _ sql.Scanner = cellScanner{}

func (c cellScanner) Scan(from any) error {
	c.Number = c.declared == "DECIMAL" || c.declared == "NUMERIC"
	switch v := from.(type) {
	case nil:
		c.Null = true
	case []byte:
		c.Text = string(v)
	case time.Time:
		if c.Text = v.UTC().Format(value.TimestampLayout + ".999999999"); c.declared == "DATE" {
			c.Text = strings.TrimSuffix(c.Text, " 00:00:00")
		}
	case float64:
		c.Text, c.Number = strconv.FormatFloat(v, 'f', -1, 64), true
	case int64, uint64, float32:
		c.Text, c.Number = fmt.Sprint(v), true
	default:
		c.Text = fmt.Sprint(v)
	}
	return nil
}

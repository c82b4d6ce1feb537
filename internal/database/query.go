package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	err = db.Stream(ctx, query, func(columns []string) error {
		answer.Columns = columns
		return nil
	}, func(row []Cell) error {
		answer.Rows = append(answer.Rows, slices.Clone(row))
		return nil
	})
	return answer, err
}

// Stream passes on the names of a statement's columns, and then each row, which is valid until the next.
func (db *DB) Stream(ctx context.Context, query string, start func(columns []string) error, visit func([]Cell) error) error {
	if db.Vet != nil {
		if err := db.Vet(query); err != nil {
			return err
		}
	}
	err := db.With(ctx, func(s *dialect.Session) error {
		rows, err := s.SQL().QueryContext(ctx, strings.TrimRight(query, "; \t\r\n")) // Oracle refuses a semicolon
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		row, scanners, columns := make([]Cell, len(types)), []any{}, []string{}
		for i, t := range types {
			scanners, columns = append(scanners, cellScanner{&row[i], strings.ToUpper(t.DatabaseTypeName())}), append(columns, t.Name())
		}
		if err := start(columns); err != nil {
			return err
		}
		for rows.Next() {
			clear(row)
			if err := rows.Scan(scanners...); err != nil {
				return err
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		return rows.Err()
	})
	const readOnlyTransaction = "25006" // which for a load would mean a standby, and be worth trying again
	if refusal, ok := errors.AsType[stateError](err); ok && refusal.SQLState() == readOnlyTransaction {
		err = &dialect.ClassedError{Class: dialect.Fatal, Err: err}
	}
	return err
}

type stateError interface {
	error
	SQLState() string
}

type cellScanner struct {
	*Cell
	declared string
}

var _ sql.Scanner = cellScanner{}

func (c cellScanner) Scan(from any) error {
	c.Number = slices.Contains([]string{"DECIMAL", "NUMERIC", "NUMBER", "MONEY", "SMALLMONEY"}, c.declared)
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

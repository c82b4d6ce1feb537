package standin

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	ora "github.com/sijms/go-ora/v2"

	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/network"
)

func connectorBefore(vendors func(dsn string) driver.Connector) func(dsn string) driver.Connector {
	return func(dsn string) driver.Connector {
		if config, err := configurations.ParseConfig(dsn); err == nil {
			if db, ok := oracleServices.Load(config.ServiceName); ok {
				return oracleConnector{vendors(dsn), db.(*Database), fmt.Sprint(config.Servers[0].Addr, ":", config.Servers[0].Port)}
			}
		}
		return vendors(dsn)
	}
}

type oracleConnector struct {
	driver.Connector
	db      *Database
	address string
}

func (c oracleConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := dialH2(c.address, c.db.h2URL)
	return &oracleConn{db: c.db, h2: conn}, err
}

// An oracleConn behaves as go-ora's does, or refuses where that would go wrong silently.
type oracleConn struct {
	db            *Database
	h2            *h2Conn
	inTransaction bool
	// A session starts with the decimal point and the time zone of its client, which could be any.
	hasPoint, hasZone bool
	lost              bool
}

func oraError(number int, message string) error {
	return &network.OracleError{ErrCode: number, ErrMsg: fmt.Sprintf("ORA-%05d: %s", number, message)}
}

func (c *oracleConn) explain(err error) error {
	const invalidStatement = 900
	refusal, ok := errors.AsType[*h2Error](err)
	if c.lost = c.lost || err != nil && !ok; !ok {
		return err
	} else if number, known := oracleDatabase.numbers[refusal.code]; known {
		return oraError(number, refusal.message)
	}
	return oraError(invalidStatement, refusal.message)
}

func (*oracleConn) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("a prepared statement would keep the types of its first arguments")
}

func (c *oracleConn) Close() error                           { return c.h2.Close() }
func (c *oracleConn) IsValid() bool                          { return !c.lost }
func (*oracleConn) CheckNamedValue(*driver.NamedValue) error { return nil }
func (c *oracleConn) Begin() (driver.Tx, error)              { return c, c.control("BEGIN") }
func (c *oracleConn) Commit() error                          { return c.control("COMMIT") }
func (c *oracleConn) Rollback() error                        { return c.control("ROLLBACK") }

func (c *oracleConn) control(statement string) error {
	c.db.RoundTrips.Add(1)
	_, err := c.h2.run(statement)
	c.inTransaction = statement == "BEGIN"
	return c.explain(err)
}

func (c *oracleConn) ExecContext(_ context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	r, err := c.run(statement, args)
	return driver.RowsAffected(r.changed), err
}

func (c *oracleConn) QueryContext(_ context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	r, err := c.run(statement, args)
	return &oracleRows{r}, err
}

var (
	placeholder = regexp.MustCompile(`:\d+`)
	takesArrays = regexp.MustCompile(`^(INSERT|UPDATE|DELETE|MERGE)\b`)
	call        = regexp.MustCompile(`(«\d+»)\((.*?)\);`)
	mergeParts  = regexp.MustCompile(` ON \((.*)\) WHEN MATCHED THEN UPDATE SET (.*?)( WHEN NOT|$)`)
	// The grammar takes only a word for the value of a setting.
	sessionValue = regexp.MustCompile(`^(ALTER SESSION SET \w+ =) '[^']*'$`)
	assigned     = regexp.MustCompile(`t\.(«\d+») = `)
)

func (c *oracleConn) run(statement string, args []driver.NamedValue) (r result, err error) {
	c.db.RoundTrips.Add(1)
	if number := c.db.receive(statement); number != 0 {
		return r, oraError(number, "an injected error")
	}
	plSQL.note(sessionValue.ReplaceAllString(statement, "$1 value"))
	m := mask(statement)
	if defined, err := c.db.define(c.h2, m); defined {
		return r, c.explain(err)
	}
	for _, arg := range args {
		if _, national := arg.Value.([]ora.NVarChar); national { // any other text would pass through the database's character set
			c.db.receive(fmt.Sprintf("(argument %d is national)", arg.Ordinal))
		}
	}
	b, err := bindArguments(args, takesArrays.MatchString(statement))
	if err == nil {
		err = c.check(m, b)
	}
	if err != nil || b.arrays && c.db.Discard.Load() {
		return result{changed: len(b.rows)}, err
	}
	statements := []string{m.text}
	if strings.HasPrefix(statement, "BEGIN ") {
		statements = nil
		for _, parts := range call.FindAllStringSubmatch(m.text, -1) {
			statements = append(statements, c.db.inline(m, parts[1], parts[2]))
		}
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		r, err = c.execute(m, statements[i], b)
	}
	if refusal, ok := errors.AsType[*h2Error](err); ok && len(b.rows) > 1 && refusal.code/1000 <= 23 {
		return r, oraError(24381, "error(s) in array DML") // and the other rows stay
	}
	return r, c.explain(err)
}

func (c *oracleConn) execute(m *masked, statement string, b binding) (result, error) {
	statement, err := c.db.translate(m, statement)
	if err != nil {
		return result{}, err
	}
	m = mask(statement)
	return c.h2.runEach(m.show(placeholder.ReplaceAllStringFunc(m.text, func(mark string) string {
		n, _ := strconv.Atoi(mark[1:])
		return fmt.Sprintf("CAST(?%d AS %s)", n, b.types[n-1])
	})), b.rows, true)
}

// check refuses what Oracle would, and H2 would not.
func (c *oracleConn) check(m *masked, b binding) error {
	shown := m.show(m.text)
	c.hasPoint = c.hasPoint || strings.Contains(shown, "NLS_NUMERIC_CHARACTERS = '.,'")
	c.hasZone = c.hasZone || strings.Contains(shown, "TIME_ZONE = '+00:00'")
	marks := placeholder.FindAllString(m.text, -1)
	for i, mark := range marks {
		if mark != fmt.Sprint(":", i+1) {
			return errors.New("arguments are bound by position, so each must appear once, in order")
		}
	}
	switch {
	case len(marks) != len(b.types):
		return oraError(1008, "not all variables bound")
	case strings.HasSuffix(m.text, ";") && !strings.HasPrefix(m.text, "BEGIN "):
		return oraError(933, "SQL command not properly ended")
	case strings.Contains(m.text, "TO_NUMBER") && !c.hasPoint:
		return oraError(1722, "invalid number")
	case strings.Contains(m.text, "TO_TIMESTAMP") && !c.hasZone:
		return errors.New("times would shift by the client's offset")
	case b.arrays && !c.inTransaction:
		return errors.New("outside a transaction, the rows of a failed array would be committed")
	case b.long && strings.Contains(m.text, "FROM dual"):
		return oraError(1461, "can bind a LONG value only for insert into a LONG column")
	}
	if parts := mergeParts.FindStringSubmatch(m.text); parts != nil {
		for _, column := range assigned.FindAllStringSubmatch(parts[2], -1) {
			if strings.Contains(m.show(parts[1]), "t."+m.show(column[1])) {
				return oraError(38104, "columns referenced in the ON clause cannot be updated")
			}
		}
	}
	return nil
}

type oracleRows struct{ result }

func (r *oracleRows) Close() error { return nil }

func (r *oracleRows) Columns() (names []string) {
	for _, name := range r.names {
		names = append(names, name.data)
	}
	return names
}

// ColumnTypeDatabaseTypeName cannot tell a DATE from a TIMESTAMP, which H2 holds alike.
func (r *oracleRows) ColumnTypeDatabaseTypeName(i int) string { return r.types[i].data }

func (r *oracleRows) Next(row []driver.Value) (err error) {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, c := range r.rows[0] {
		switch {
		case c.form == null:
			row[i] = nil
		case r.types[i].data == "TIMESTAMP":
			row[i], err = time.Parse(time.DateTime, c.data)
		default:
			row[i] = []byte(c.data)
		}
	}
	r.rows = r.rows[1:]
	return err
}

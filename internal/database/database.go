// Package database connects to the database that a JDBC URL names, in its dialect.
package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/dialect/mysql"
	"logmill/internal/dialect/oracle"
	"logmill/internal/dialect/postgres"
	"logmill/internal/dialect/sqlite"
	"logmill/internal/dialect/sqlserver"
	"logmill/internal/suggest"
)

var dialects = map[string]dialect.Dialect{
	"mysql":      mysql.Dialect{},
	"mariadb":    mysql.Dialect{},
	"postgresql": postgres.Dialect{},
	"sqlite":     sqlite.Dialect{},
	"sqlserver":  sqlserver.Dialect{},
	"jtds":       sqlserver.Dialect{},
	"oracle":     oracle.Dialect{},
}

// connectTimeout also covers a server that accepts a connection and then says nothing.
const connectTimeout = 10 * time.Second

// A DB is a database that is connected to as needed.
type DB struct {
	dialect.Dialect
	dialect.Endpoint
	pool *sql.DB
}

var urlKind = regexp.MustCompile(`^jdbc:(\w+):`)

// Open reads an Address, without connecting.
func Open(address dialect.Address) (*DB, error) {
	m := urlKind.FindStringSubmatch(address.URL)
	if m == nil {
		return nil, errors.New("that is not a JDBC URL: write one such as jdbc:mysql://host/database")
	}
	d, ok := dialects[m[1]]
	if !ok {
		return nil, fmt.Errorf("jdbc:%s is not supported: %s", m[1], suggest.Among(m[1], slices.Sorted(maps.Keys(dialects))))
	}
	endpoint, err := d.Locate(address)
	if err != nil {
		return nil, err
	}
	return &DB{Dialect: d, Endpoint: endpoint, pool: sql.OpenDB(endpoint.Connector)}, nil
}

// Release ends the connections that are not in use.
func (db *DB) Release() {
	db.pool.SetMaxIdleConns(-1)
	db.pool.SetMaxIdleConns(2)
}

// Connect returns a Session, which the caller must Close.
func (db *DB) Connect(ctx context.Context) (*dialect.Session, error) {
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	s, err := dialect.NewSession(limited, db.pool)
	if err != nil {
		if ctx.Err() == nil && limited.Err() != nil {
			err = fmt.Errorf("no answer in %v: %w", connectTimeout, err)
		}
		return nil, &ConnectError{err}
	}
	if err := s.Run(limited, db.Setup...); err != nil {
		s.Close(err)
		return nil, &ConnectError{err}
	}
	return s, nil
}

// A ConnectError reports that no Session could be had.
type ConnectError struct{ Err error }

func (e *ConnectError) Error() string { return "cannot connect: " + e.Err.Error() }
func (e *ConnectError) Unwrap() error { return e.Err }

// With runs work in a Session.
func (db *DB) With(ctx context.Context, work func(*dialect.Session) error) error {
	s, err := db.Connect(ctx)
	if err != nil {
		return err
	}
	err = work(s)
	s.Close(err)
	return err
}

// Classify adds the failures of any network connection to those that the dialect knows.
func (db *DB) Classify(err error) dialect.Class {
	if classed, ok := errors.AsType[*dialect.ClassedError](err); ok {
		return classed.Class
	}
	_, network := errors.AsType[*net.OpError](err)
	if network || slices.ContainsFunc(
		[]error{driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF, context.DeadlineExceeded},
		func(lost error) bool { return errors.Is(err, lost) },
	) {
		return dialect.Unreachable
	}
	return db.Dialect.Classify(err)
}

// Transient reports whether the work that failed with err may succeed if it is done again.
func (db *DB) Transient(err error) bool {
	class := db.Classify(err)
	return class == dialect.Unreachable || class == dialect.Conflict
}

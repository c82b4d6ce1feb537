// Package sqlite is the dialect of SQLite.
package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	engine "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"logmill/internal/dialect"
)

// Dialect implements dialect.Dialect.
type Dialect struct{ dialect.Standard }

// DeleteSome implements dialect.Dialect.
func (d Dialect) DeleteSome(t *dialect.Table, condition string, n int) string {
	identity := "rowid"
	if len(t.Unique) > 0 && t.Unique[0].Primary {
		identity = dialect.List(d, t.Unique[0].Columns)
	}
	return fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %d)", d.Quote(t.Name), identity, condition, n)
}

// InsertFrom implements dialect.Dialect.
func (d Dialect) InsertFrom(w *dialect.Write, query string) string {
	return "INSERT OR ABORT INTO " + w.Target(d) + " " + query
}

// Locate implements dialect.Dialect.
func (Dialect) Locate(address dialect.Address) (dialect.Endpoint, error) {
	path, properties, _ := strings.Cut(strings.TrimPrefix(address.URL, "jdbc:sqlite:"), "?")
	if path = strings.TrimPrefix(path, "file:"); path == "" || strings.HasPrefix(path, ":") {
		return dialect.Endpoint{}, errors.New("the URL names no file, so the rows would be lost: write jdbc:sqlite:stats.db")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(address.Dir, path)
	}
	path = filepath.Clean(path)
	return dialect.Endpoint{Connector: connector{path, address.ReadOnly, enforcing.MatchString(properties)}, Name: "sqlite:" + path, Server: path, SingleWriter: true}, nil
}

var enforcing = regexp.MustCompile(`(?i)\bforeign_keys=(on|true|1)\b`)

type connector struct {
	path        string
	readOnly    bool
	foreignKeys bool
}

func (connector) Driver() driver.Driver { return &engine.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	if _, err := os.Stat(filepath.Dir(c.path)); err != nil {
		return nil, &missingDirError{err}
	}
	source := "file:" + (&url.URL{Path: c.path}).EscapedPath()
	// A writer takes its lock at BEGIN, where waiting for it cannot deadlock.
	options := "?_pragma=busy_timeout(5000)&_pragma=cache_size(-32768)&_txlock=immediate"
	if c.foreignKeys {
		options += "&_pragma=foreign_keys(1)"
	}
	if c.readOnly {
		// Opening it for writing lets SQLite roll back what a killed loader left.
		options += "&_pragma=query_only(1)"
		if _, err := os.Stat(c.path); errors.Is(err, fs.ErrNotExist) { // a database that is yet to be made is empty
			source = ":memory:"
		}
	}
	return c.Driver().Open(source + options)
}

type missingDirError struct{ error }

func (e *missingDirError) Error() string {
	return e.error.Error() + ": make or mount the database's directory"
}

// Classify implements dialect.Dialect.
func (Dialect) Classify(err error) dialect.Class {
	if _, ok := errors.AsType[*missingDirError](err); ok {
		return dialect.Unreachable
	}
	refusal, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return dialect.Fatal
	}
	if code := refusal.Code(); code == codes.SQLITE_CONSTRAINT_PRIMARYKEY || code == codes.SQLITE_CONSTRAINT_UNIQUE {
		return dialect.Duplicate
	}
	switch refusal.Code() & 0xFF {
	case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
		return dialect.BadRow
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_CANTOPEN, codes.SQLITE_FULL, codes.SQLITE_IOERR:
		return dialect.Unreachable // a lock has been waited for already
	}
	return dialect.Fatal
}

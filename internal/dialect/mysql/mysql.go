// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"errors"
	"fmt"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
)

// Dialect implements dialect.Dialect.
type Dialect struct{ dialect.Standard }

// Quote implements dialect.Dialect.
func (Dialect) Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// DeleteSome implements dialect.Dialect.
func (d Dialect) DeleteSome(t *dialect.Table, condition string, n int) string {
	return fmt.Sprintf("DELETE FROM %s WHERE %s LIMIT %d", dialect.Qualified(d, t), condition, n)
}

// InsertFrom implements dialect.Dialect.
func (d Dialect) InsertFrom(w *dialect.Write, query string) string {
	return "INSERT INTO " + w.Target(d) + " " + query
}

// Error numbers.
const (
	tooManyConnections = 1040
	shuttingDown       = 1053
	duplicateEntry     = 1062
	diskFull           = 1114
	tooManyOfUser      = 1203
	lockWaitTimeout    = 1205
	deadlock           = 1213
	readOnly           = 1290
	interrupted        = 1317
	truncated          = 1265
	noDefault          = 1364
	badValue           = 1366
	unsafeToLog        = 1592
	signalled          = 1644
	connectionKilled   = 1927
	checkFailed        = 3819
	idleTooLong        = 4031
)

// Classify implements dialect.Dialect.
func (Dialect) Classify(err error) dialect.Class {
	if errors.Is(err, driver.ErrInvalidConn) {
		return dialect.Unreachable
	}
	switch number(err) {
	case tooManyConnections, tooManyOfUser, shuttingDown, diskFull, readOnly, interrupted, connectionKilled, idleTooLong:
		return dialect.Unreachable
	case lockWaitTimeout, deadlock:
		return dialect.Conflict
	case duplicateEntry:
		return dialect.Duplicate
	case noDefault, badValue, truncated, checkFailed, signalled:
		return dialect.BadRow
	}
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		// A warning has no state; 22 and 23 are bad data and broken constraints, 45 a trigger's own.
		if class := string(refusal.SQLState[:2]); class == "\x00\x00" || class == "22" || class == "23" || class == "45" {
			return dialect.BadRow
		}
	}
	return dialect.Fatal
}

func number(err error) uint16 {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

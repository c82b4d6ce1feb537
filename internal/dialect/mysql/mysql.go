// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"errors"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
)

// Dialect implements dialect.Dialect.
type Dialect struct{}

// Quote implements dialect.Dialect.
func (Dialect) Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Placeholder implements dialect.Dialect.
func (Dialect) Placeholder(int) string { return "?" }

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
	connectionKilled   = 1927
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
	}
	return dialect.Fatal
}

func number(err error) uint16 {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

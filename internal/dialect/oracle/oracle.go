// Package oracle is the dialect of Oracle Database.
package oracle

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// Dialect implements dialect.Dialect.
type Dialect struct{ dialect.Standard }

// Fold implements dialect.Dialect.
func (Dialect) Fold(name string) string { return strings.ToUpper(name) }

// The formats of times.
const (
	dateFormat      = "'YYYY-MM-DD HH24:MI:SS'"
	timestampFormat = "'YYYY-MM-DD HH24:MI:SS.FF'"
	zonedFormat     = "'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'"
)

// Placeholder implements dialect.Dialect.
func (Dialect) Placeholder(n int, kind value.Kind) string {
	switch mark := ":" + strconv.Itoa(n); kind {
	case value.Int, value.Decimal:
		return "TO_NUMBER(" + mark + ")"
	case value.Date:
		return "TO_DATE(" + mark + ", 'YYYY-MM-DD')"
	case value.Timestamp:
		return "TO_TIMESTAMP(" + mark + ", " + timestampFormat + ")"
	default:
		return mark
	}
}

// Savepoint implements dialect.Dialect.
func (d Dialect) Savepoint(name string) (set, undo, release string) {
	set, undo, _ = d.Standard.Savepoint(name)
	return set, undo, ""
}

// Some implements dialect.Dialect.
func (Dialect) Some(n int, selection, clauses string) string {
	return fmt.Sprintf("SELECT %s %s AND ROWNUM <= %d", selection, clauses, n)
}

// DeleteSome implements dialect.Dialect.
func (d Dialect) DeleteSome(t *dialect.Table, condition string, n int) string {
	return fmt.Sprintf("DELETE FROM %s WHERE %s AND ROWNUM <= %d", dialect.Qualified(d, t), condition, n)
}

// InsertFrom implements dialect.Dialect.
func (d Dialect) InsertFrom(w *dialect.Write, query string) string {
	return "INSERT INTO " + w.Target(d) + " " + query
}

// arrayErrors says that some rows of an array were refused and the others written, but not which or why.
const arrayErrors = 24381

var classes = map[dialect.Class][]int{
	dialect.Conflict: {54, 60, 2049, 8177, 30006},
	// Beside those that the driver knows: no room, a standby, and a listener with nobody to hand over to.
	dialect.Unreachable: {18, 20, 257, 1109, 1653, 1654, 1688, 3136, 12514, 12516, 12519, 12520, 12541, 16000, 30036},
	// A row; and a table that another made at the same moment.
	dialect.Duplicate: {1, 955},
	dialect.BadRow: {
		1400, 1402, 1407, 1426, 1438, 1722, 1841, 1858, 1861, 1867, 1873, 1874, 2091, 2290, 2291, 2292, 6502, 12899, 14400, 19202, 31011, 40441, 61800,
		arrayErrors,
	},
}

func code(err error) int {
	if refusal, ok := errors.AsType[*network.OracleError](err); ok {
		return refusal.ErrCode
	}
	return 0
}

// Classify implements dialect.Dialect.
func (Dialect) Classify(err error) dialect.Class {
	n := code(err)
	for class, codes := range classes {
		if slices.Contains(codes, n) {
			return class
		}
	}
	switch {
	case network.NewOracleError(n).Bad() || errors.Is(err, network.ErrConnReset):
		return dialect.Unreachable
	case n >= 20000 && n <= 20999: // a trigger's or a procedure's own
		return dialect.BadRow
	}
	return dialect.Fatal
}

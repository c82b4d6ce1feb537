// Package sqlserver is the dialect of Microsoft SQL Server.
package sqlserver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// Dialect implements dialect.Dialect.
type Dialect struct{ dialect.Standard }

// Quote implements dialect.Dialect.
func (Dialect) Quote(name string) string { return mssql.TSQLQuoter{}.ID(name) }

// Placeholder implements dialect.Dialect. Only the newer types of time read text alike in every language.
func (Dialect) Placeholder(n int, kind value.Kind) string {
	if kind == value.Timestamp || kind == value.Date {
		return fmt.Sprintf("CAST(@p%d AS datetime2(7))", n)
	}
	return "@p" + strconv.Itoa(n)
}

// Savepoint implements dialect.Dialect.
func (Dialect) Savepoint(name string) (set, undo, release string) {
	return "SAVE TRANSACTION " + name, "ROLLBACK TRANSACTION " + name, ""
}

// Some implements dialect.Dialect.
func (Dialect) Some(n int, selection, clauses string) string {
	return fmt.Sprintf("SELECT TOP %d %s %s", n, selection, clauses)
}

// DeleteSome implements dialect.Dialect.
func (d Dialect) DeleteSome(t *dialect.Table, condition string, n int) string {
	return fmt.Sprintf("DELETE TOP (%d) FROM %s WHERE %s", n, dialect.Qualified(d, t), condition)
}

// InsertFrom implements dialect.Dialect.
func (d Dialect) InsertFrom(w *dialect.Write, query string) string {
	table, hints := dialect.Qualified(d, w.Table), ""
	if w.Hints != "" {
		hints = " WITH (" + w.Hints + ")"
	}
	insert := fmt.Sprintf("INSERT INTO %s%s (%s) %s", table, hints, dialect.List(d, dialect.Names(w.Columns)), query)
	if writesIdentity(w) {
		return fmt.Sprintf("SET IDENTITY_INSERT %s ON; %s; SET IDENTITY_INSERT %[1]s OFF", table, insert)
	}
	return insert
}

func writesIdentity(w *dialect.Write) bool {
	return slices.ContainsFunc(w.Columns, func(c dialect.Column) bool { return c.Is(dialect.Serial) })
}

// classes lists error numbers, the class that prevails first.
var classes = []struct {
	class   dialect.Class
	numbers []int32
}{
	{dialect.Conflict, []int32{1205, 1222, 3960}},
	// The database is starting, stopping, moving, throttled, full or a secondary replica.
	{dialect.Unreachable, []int32{596, 922, 976, 1105, 3906, 4060, 6005, 9002, 10928, 10929, 18401, 40197, 40501, 40613, 49918, 49919, 49920}},
	// A row; and a table that another made at the same moment.
	{dialect.Duplicate, []int32{2601, 2627, 2714}},
	// Conversions, overflows, constraints, lengths, a trigger's rollback, and values that are not of a CLR type.
	{dialect.BadRow, []int32{220, 232, 237, 241, 242, 245, 248, 295, 296, 511, 515, 547, 550, 1946, 2628, 3609, 6522, 8114, 8115, 8152, 8169, 13609}},
}

// Classify implements dialect.Dialect. It weighs all the errors of a statement, because the last may only say that it ended.
func (Dialect) Classify(err error) dialect.Class {
	_, garbled := errors.AsType[mssql.StreamError](err)
	if _, severed := errors.AsType[mssql.ServerError](err); severed || garbled {
		return dialect.Unreachable
	}
	refusal, _ := errors.AsType[mssql.Error](err)
	all := append([]mssql.Error{refusal}, refusal.All...)
	for _, c := range classes {
		if slices.ContainsFunc(all, func(e mssql.Error) bool { return slices.Contains(c.numbers, e.Number) }) {
			return c.class
		}
	}
	const ofXML, ofUsers = 94, 50000
	if slices.ContainsFunc(all, func(e mssql.Error) bool { return e.Number >= ofUsers || e.Number/100 == ofXML }) {
		return dialect.BadRow
	}
	return dialect.Fatal
}

var (
	inert = regexp.MustCompile(`'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]|--[^\n]*|(?s:/\*.*?\*/)`)
	// writing matches reserved words, which can start another statement without a semicolon.
	writing = regexp.MustCompile(`(?i)(?:^|[^\pL_@#$])(alter|backup|create|dbcc|delete|deny|drop|exec|execute|grant|insert|into|kill|merge|` +
		`openquery|openrowset|reconfigure|restore|revoke|shutdown|truncate|update|updatetext|writetext|(?:en|dis)able\s+trigger|next\s+value\s+for)\b`)
)

// vet stands in for a read-only session, which SQL Server lacks.
func vet(query string) error {
	if m := writing.FindStringSubmatch(inert.ReplaceAllString(query, " ")); m != nil {
		return fmt.Errorf("only read-only statements are run: leave out %s", strings.ToUpper(m[1]))
	}
	return nil
}

// Package dialect says what logmill needs from a kind of database. Each kind has a package below this one,
// which holds only what differs: batching, retries and the ledger are in package load.
package dialect

import (
	"context"

	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// A Dialect is one kind of database.
type Dialect interface {
	// Locate reads an Address, without connecting. Its errors never hold the password.
	Locate(Address) (Endpoint, error)

	// Quote makes a name safe to put in a statement.
	Quote(name string) string
	// Placeholder stands for the nth argument, from 1, which is the text of a value of a kind.
	Placeholder(n int, kind value.Kind) string
	// Fold spells a name that logmill makes up, so that users need not quote it.
	Fold(name string) string
	// Savepoint returns the statements that set one, go back to it, and forget it. The last may be empty.
	Savepoint(name string) (set, undo, release string)
	// Some returns a query for any n rows, given what to select and its FROM and WHERE clauses.
	Some(n int, selection, clauses string) string
	// DeleteSome returns a statement that deletes up to n of the rows that meet a condition.
	DeleteSome(t *Table, condition string, n int) string
	// InsertFrom returns a statement that inserts the rows of a query.
	InsertFrom(w *Write, query string) string
	// KeyFits reports whether an index can hold all of these columns.
	KeyFits([]Column) bool
	// CreateTable returns a statement that makes the table, with its first index, if it has any, as the primary key.
	// If the table exists, the statement does nothing or fails as a Duplicate.
	CreateTable(*Table) string
	// Mend returns the statements that rid a table of its mismatches with the one that is wanted.
	Mend(have, want *Table, mismatches []Mismatch) string

	// Describe returns ErrNoTable if there is none. An empty schema is the connection's own.
	Describe(ctx context.Context, s *Session, schema, table string) (*Table, error)
	// DescribeProcedure is Describe for a stored procedure, whose parameters are the columns.
	DescribeProcedure(ctx context.Context, s *Session, schema, name string) (*Table, error)
	// Prepare returns a Writer that lasts no longer than the transaction that is open.
	Prepare(ctx context.Context, s *Session, w *Write) (Writer, error)
	// Classify says what an error of the driver's means.
	Classify(error) Class
}

// A Writer sends rows by the fastest way that changes no value and drops no row.
// After an error, the caller rolls back the transaction, or to a savepoint.
type Writer interface {
	// Write has the effect of writing the rows one by one, in order. For an Update, it counts those that matched nothing.
	Write(ctx context.Context, rows Batch) (unmatched int64, err error)
	// Finish raises any error that would otherwise wait for the commit.
	Finish(ctx context.Context) error
}

// A Batch is rows to write.
type Batch struct {
	rowfile.Rows
	// Distinct promises that the database takes no two of them for one key.
	Distinct bool
}

// Mode is what a Write does with a row.
type Mode uint8

// The modes.
const (
	Insert Mode = iota
	Update      // merge it into the rows that have its key
	Upsert      // the same, or else insert it
	Call        // pass it to a procedure
)

// Merge is what an Update or an Upsert does with a column of a row that exists.
type Merge uint8

// The merges. Add, Least and Greatest pass over a NULL on either side.
const (
	Set Merge = iota
	Key       // the column is part of the key
	Add
	Least
	Greatest
)

// Bulk says when rows take the bulk path, in a database that lets it be switched off.
type Bulk uint8

// The choices.
const (
	WhereFaster Bulk = iota
	WhereAllowed
	Only
)

// A Write says where the fields of rows go.
type Write struct {
	Table   *Table
	Mode    Mode
	Columns []Column
	// Merges has one for each column, for an Update or an Upsert.
	Merges []Merge
	// Impatient makes a wait of a few seconds for a lock a Conflict.
	Impatient bool
	// Careful asks for a way that keeps the transaction, and tells the true cause, when a row is refused.
	Careful bool
	// Bulk, for an Insert, says when to take the bulk path.
	Bulk Bulk
	// Hints are SQL Server's table hints for the target of an INSERT.
	Hints string
}

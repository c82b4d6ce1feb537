// Package dialect says what logmill needs from a kind of database. Each kind has a package below this one,
// which holds only what differs: batching, retries and the ledger are in package load.
package dialect

import (
	"context"
	"database/sql/driver"

	"logmill/internal/rowfile"
)

// A Dialect is one kind of database.
type Dialect interface {
	// Locate reads an Address, without connecting. Its errors never hold the password.
	Locate(Address) (Endpoint, error)

	// Quote makes a name safe to put in a statement.
	Quote(name string) string
	// Placeholder returns the mark of the nth argument, from 1.
	Placeholder(n int) string
	// KeyFits reports whether an index can hold all of these columns.
	KeyFits([]Column) bool
	// CreateTable returns a statement that makes the table, with its first index as the primary key, unless it exists.
	CreateTable(*Table) string
	// Mend returns the statements that rid a table of its mismatches with the one that is wanted.
	Mend(have, want *Table, mismatches []Mismatch) string

	// Describe returns ErrNoTable if there is none.
	Describe(ctx context.Context, s *Session, table string) (*Table, error)
	// Write sends rows by the fastest way that changes no value and drops no row. It runs inside a transaction,
	// which the caller rolls back after an error.
	Write(ctx context.Context, s *Session, w *Write, rows rowfile.Rows) error
	// Classify says what an error of the driver's means.
	Classify(error) Class
}

// An Address is a database as the user gave it.
type Address struct {
	// URL is a JDBC URL. A user or password in it overrides the one here.
	URL                string
	Username, Password string
	// Dir is where a relative path starts.
	Dir string
	// ReadOnly connections can change nothing, and make no file.
	ReadOnly bool
}

// An Endpoint is a database that can be connected to.
type Endpoint struct {
	Connector driver.Connector
	// Setup lists statements to run before a connection is used.
	Setup []string
	// Name identifies the database, and is safe to print.
	Name string
	// Server is the same for databases that share a machine's cores and disks.
	Server string
	// SingleWriter says that the database lets one transaction write at a time.
	SingleWriter bool
}

// Mode is what a Write does with a row.
type Mode uint8

// The modes.
const (
	Insert Mode = iota
	Upsert      // merge it into the row that has its key, or else insert it
)

// Merge is what an Upsert does with a column of a row that exists.
type Merge uint8

// The merges. Add, Least and Greatest pass over a NULL on either side.
const (
	Set Merge = iota
	Key       // the column is part of the key
	Add
	Least
	Greatest
)

// A Write says where the fields of rows go.
type Write struct {
	Table   *Table
	Mode    Mode
	Columns []Column
	// Merges has one for each column, unless the Mode is Insert.
	Merges []Merge
}

// Class is what can be done about an error.
type Class uint8

// The classes.
const (
	Fatal       Class = iota
	Unreachable       // the database is down, or the connection was lost
	Conflict          // a deadlock or a lock's timeout: the transaction can be tried again
	Duplicate         // a unique index refused a row
)

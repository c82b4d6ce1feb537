package dialect

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/value"
)

// ErrNoTable reports a table that does not exist.
var ErrNoTable = errors.New("the table does not exist")

// A Table is one that a database has, or should have.
type Table struct {
	// Schema is empty for the connection's own.
	Schema, Name string
	Columns      []Column
	// Unique lists the unique indexes, the primary key first.
	Unique []Index
	// Indexed lists the first column of every index.
	Indexed []string
	// NoRollback says that its storage has no transactions.
	NoRollback bool
	// SelfReferencing says that a row may need an earlier one to be there.
	SelfReferencing bool
	// NoBulk says that it takes rows only from statements, as a view does.
	NoBulk bool
	// Entangled says that two writers of different keys might wait for each other, and the database would never say so.
	Entangled bool
	// Function says that a procedure is called by selecting it.
	Function bool
}

// A Column is one of a Table's. Its Width is 0 where the database sets no limit.
type Column struct {
	Name string
	value.Type
	Nullable bool

	// The rest is known only of a column that exists.

	// Declared is its type in the database's words.
	Declared string
	// Bits is the size of an integer or of a floating-point number.
	Bits     int
	Traits   Trait
	Equality Equality
	// Collation is set where a temporary table must repeat it.
	Collation string
	// Charset is nil if the column holds every character, and its Width counts them or their UTF-8.
	Charset Charset
	// Choices lists the values of an enumeration.
	Choices []string
	// Inexact says why it would take two different keys of a job for one, or refuse some. It is empty if it would not.
	Inexact string
}

// A Trait is a set of a column's peculiarities.
type Trait uint32

// The traits.
const (
	Optional     Trait = 1 << iota // the database fills it in if it is left out
	Serial                         // it does so with the next number
	FillsNull                      // it does so for a NULL too
	Generated                      // it cannot be written
	Invisible                      // SELECT * leaves it out
	Unsigned                       // it holds no negative number
	Flag                           // an integer that stands for a boolean
	InBytes                        // its Width counts bytes
	Advisory                       // the database does not enforce its Width or Scale
	Untyped                        // it keeps numbers as numbers and text as text
	NoNUL                          // its text cannot hold a NUL
	NonFinite                      // it holds NaN and the infinities
	Floating                       // a decimal that is held as floating point
	AnyScale                       // a decimal that keeps the digits that it is given
	Zoned                          // a time that is an instant
	CutsFraction                   // a time whose extra digits are dropped, not rounded
	Span                           // a time of day that may also be a length of time
	KeepsOffset                    // an instant that keeps the offset that it is given
	Coarse                         // a time that is rounded further than its Scale says
	InUTF16                        // its Width counts two for a character beyond U+FFFF
	EmptyIsNull                    // it stores empty text, and no bytes, as NULL
	TakesText                      // bytes that compare as the text that they are given
	Guarded                        // a Serial that takes a value only with the user's consent, and is never updated
)

// Is reports whether the column has any of the traits.
func (c *Column) Is(traits Trait) bool { return c.Traits&traits != 0 }

// Base returns the first word of its declared type.
func (c *Column) Base() string {
	if i := strings.IndexAny(c.Declared, "( "); i >= 0 {
		return c.Declared[:i]
	}
	return c.Declared
}

// Mark gives the column a trait, if a condition holds.
func (c *Column) Mark(trait Trait, holds bool) {
	if holds {
		c.Traits |= trait
	}
}

// Equality is what is known of the values that a column takes for one, trailing spaces apart.
type Equality uint8

// The equalities.
const (
	Exact    Equality = iota
	Caseless          // among printable ASCII, at most those that differ in case
	Unknown
)

// An Index is a unique index.
type Index struct {
	Name    string
	Columns []string
	Primary bool
	// Constraint says that it is dropped as one, where that differs.
	Constraint bool
	// Inexact says why it would take different values for one, or pass over some rows.
	Inexact string
}

// Column finds a column, whatever the case of its name.
func (t *Table) Column(name string) (Column, bool) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return Column{}, false
	}
	return t.Columns[i], true
}

// NoteIndex takes the row of a catalogue that gives an index's column at a place, from 1.
func (t *Table) NoteIndex(index Index, unique bool, place int, column string) {
	if place == 1 {
		t.Indexed = append(t.Indexed, column)
	}
	if unique {
		t.AddToIndex(index, column)
	}
}

// ScanIndex is NoteIndex for a row that holds the index's name; whether it is unique, primary and a constraint;
// the place and name of the column; and why it is inexact.
func (t *Table) ScanIndex(rows *sql.Rows) error {
	var index Index
	var unique bool
	var place int
	var column string
	err := rows.Scan(&index.Name, &unique, &index.Primary, &index.Constraint, &place, &column, &index.Inexact)
	index.Constraint = index.Constraint || index.Primary
	t.NoteIndex(index, unique, place, column)
	return err
}

// OutputParameter refuses a procedure for having one.
func OutputParameter(name string) error {
	return fmt.Errorf("the parameter %s returns a value, which has nowhere to go: call a procedure with only IN parameters", name)
}

// AddToIndex adds a column to an index, for catalogues that give a row for each.
func (t *Table) AddToIndex(index Index, column string) {
	if len(t.Unique) == 0 || t.Unique[len(t.Unique)-1].Name != index.Name {
		t.Unique = append(t.Unique, index)
	}
	last := &t.Unique[len(t.Unique)-1]
	if last.Columns = append(last.Columns, column); index.Inexact != "" {
		last.Inexact = index.Inexact
	}
}

// Has reports whether the index holds a column.
func (i Index) Has(column string) bool {
	return slices.ContainsFunc(i.Columns, func(name string) bool { return strings.EqualFold(name, column) })
}

// Covers reports whether the index holds all of the columns.
func (i Index) Covers(columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return !i.Has(name) })
}

// Is reports whether the index tells rows apart by exactly these columns, in any order.
func (i Index) Is(columns []string) bool {
	return i.Inexact == "" && len(i.Columns) == len(columns) && i.Covers(columns)
}

// Names returns the names of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// DigestColumn completes a primary key whose own columns are too wide for an index. It holds the first 32 hex digits
// of the SHA-256 of their texts, joined by NULs.
const DigestColumn = "logmill_key"

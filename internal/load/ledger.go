package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// ledgerFormat covers the ledger's columns and the way that rows are cut into chunks.
const ledgerFormat = 1

const ledgerName = "logmill_ledger"

// ledgerTable has a row for each chunk that a database holds. The chunk's transaction inserts it first,
// so a second attempt, even a concurrent one, finds it there and loads nothing.
func ledgerTable(d dialect.Dialect) *dialect.Table {
	name, number := value.Type{Kind: value.Text, Width: 128}, value.Type{Kind: value.Int, Width: 9}
	columns := []dialect.Column{
		{Name: "job", Type: name}, {Name: "output_id", Type: name}, {Name: "table_name", Type: name},
		{Name: "shard", Type: number}, {Name: "chunk", Type: number},
		{Name: "chunks", Type: number}, {Name: "row_count", Type: value.Integer}, {Name: "definition", Type: name},
		{Name: "format", Type: number}, {Name: "loaded_at", Type: value.Type{Kind: value.Timestamp}},
	}
	return newTable(d, ledgerName, columns, columns[:5])
}

// Some rows stand for no chunk, and have these in place of an output's id.
const (
	// markRow says that the batches up to its chunk are loaded, or are needless. Their own rows have been deleted.
	markRow = "(mark)"
	// sweptRow says that the table's rows before its chunk, in minutes since 1970, have been deleted.
	sweptRow = "(swept)"
	// turnRow is updated by each transaction that merges states, so that they take turns.
	turnRow = "(turn)"
)

// A unit is all that one output has for one table of one shard.
type unit struct {
	job, output, table string
	shard              int
}

// An entry is a row of the ledger.
type entry struct {
	unit
	chunk, chunks, rows int
	definition          string
}

// errLoaded reports a chunk that the ledger has already.
var errLoaded = errors.New("the chunk is already loaded")

func (e entry) insert(ctx context.Context, db *database.DB, s *dialect.Session) error {
	var row []byte
	for _, text := range []string{e.job, e.output, e.table} {
		row = append(rowfile.AppendEscaped(row, []byte(text)), '\t')
	}
	row = fmt.Appendf(row, "%d\t%d\t%d\t%d\t%s\t%d\t%s\n",
		e.shard, e.chunk, e.chunks, e.rows, e.definition, ledgerFormat, time.Now().UTC().Format(value.TimestampLayout))
	table := ledgerTable(db.Dialect)
	w, err := db.Prepare(ctx, s, &dialect.Write{Table: table, Columns: table.Columns})
	if err == nil {
		_, err = w.Write(ctx, dialect.Batch{Rows: rowfile.Rows{Text: row, Count: 1}})
	}
	if err != nil && db.Classify(err) == dialect.Duplicate {
		return errLoaded
	}
	return err
}

// checkLedgerTable returns dialect.ErrNoTable if there is none.
func checkLedgerTable(ctx context.Context, db *database.DB, s *dialect.Session) error {
	have, err := db.Describe(ctx, s, "", ledgerName)
	if err == nil && have.NoRollback {
		return refuse("the table %s has no transactions, so a failed load could be lost. Mend it with:\n%s",
			have.Name, db.Mend(have, ledgerTable(db.Dialect), []dialect.Mismatch{{Flaw: dialect.NoRollback}}))
	}
	return err
}

func checkFormat(format int) error {
	if format != ledgerFormat {
		return refuse("the ledger has format %d, and this logmill reads format %d: upgrade it", format, ledgerFormat)
	}
	return nil
}

// ledgerRows returns the FROM and WHERE clauses for the rows in which columns equal the arguments.
func ledgerRows(db *database.DB, columns ...string) string {
	var conditions []string
	for i, column := range columns {
		conditions = append(conditions, ownNames(db, column)+" = "+db.Placeholder(i+1, value.Text))
	}
	return fmt.Sprintf("FROM %s WHERE %s", ownNames(db, ledgerName), strings.Join(conditions, " AND "))
}

// ledgerQuery selects from those rows.
func ledgerQuery(db *database.DB, selection string, columns ...string) string {
	return "SELECT " + selection + " " + ledgerRows(db, columns...)
}

// rows returns the FROM and WHERE clauses for a unit's rows, and their arguments.
func (u unit) rows(db *database.DB) (clauses string, args []any) {
	return fmt.Sprintf("%s AND %s = %d", ledgerRows(db, "job", "output_id", "table_name"), ownNames(db, "shard"), u.shard), []any{u.job, u.output, u.table}
}

// checkMark returns errLoaded if a batch is at or below the mark of the unit's table. It must follow the insert of
// a row of that batch, which succeeds again once the mark has taken the row's place.
func (u unit) checkMark(ctx context.Context, db *database.DB, s *dialect.Session, batch int) error {
	u.output = markRow
	clauses, args := u.rows(db)
	marks, err := s.Count(ctx, fmt.Sprintf("SELECT COUNT(*) %s AND %s >= %d", clauses, ownNames(db, "chunk"), batch), args...)
	if err == nil && marks > 0 {
		return errLoaded
	}
	return err
}

// advance inserts a markRow or a sweptRow in place of the lower ones.
func (e entry) advance(ctx context.Context, db *database.DB, s *dialect.Session) error {
	if err := e.insert(ctx, db, s); err != nil {
		return err
	}
	clauses, args := e.unit.rows(db)
	_, err := s.Exec(ctx, fmt.Sprintf("DELETE %s AND %s < %d", clauses, ownNames(db, "chunk"), e.chunk), args...)
	return err
}

package load

import (
	"context"
	"database/sql"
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

// progress is what a ledger says of a unit.
type progress struct {
	definition     string
	loaded, chunks int
}

func (p progress) complete() bool { return p.chunks > 0 && p.loaded == p.chunks }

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

// ledgerQuery selects from the rows in which columns equal the arguments.
func ledgerQuery(db *database.DB, selection string, columns ...string) string {
	var conditions []string
	for i, column := range columns {
		conditions = append(conditions, ownNames(db, column)+" = "+db.Placeholder(i+1, value.Text))
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", selection, ownNames(db, ledgerName), strings.Join(conditions, " AND "))
}

// readLedger returns what a database holds of a job's outputs, or dialect.ErrNoTable.
func readLedger(ctx context.Context, db *database.DB, s *dialect.Session, job string) (map[unit]progress, error) {
	if err := checkLedgerTable(ctx, db, s); err != nil {
		return nil, err
	}
	group := ownNames(db, "output_id", "table_name", "shard", "definition", "chunks", "format")
	units := map[unit]progress{}
	return units, s.Each(ctx, func(rows *sql.Rows) error {
		u, p, format := unit{job: job}, progress{}, 0
		if err := rows.Scan(&u.output, &u.table, &u.shard, &p.definition, &p.chunks, &format, &p.loaded); err != nil {
			return err
		}
		units[u] = p
		return checkFormat(format)
	}, ledgerQuery(db, group+", COUNT(*)", "job")+" GROUP BY "+group, job)
}

package load

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"logmill/internal/dialect"
)

// exportJob stands in the ledger for the job of an Export. No job can have this name.
const exportJob = "(export)"

// MaxLoadID is the length of the longest load id.
const MaxLoadID = 100

func (r *exportRun) entryFor(c chunk) entry {
	table := r.plan.Table.Name
	if r.plan.Table.Schema != "" {
		table = r.plan.Table.Schema + "." + table
	}
	return entry{
		unit: unit{job: exportJob, output: r.LoadID, table: table}, chunk: c.number, chunks: len(r.sorted.chunks), rows: c.rows,
		// All that decides which rows are in which chunk, and what becomes of them.
		definition: fmt.Sprintf("%016x", xxh3.Hash(fmt.Append(nil,
			r.sorted.digest, r.sorted.order.columns, r.CommitEvery, r.Mode, dialect.Names(r.plan.Columns), r.plan.Keys()))),
	}
}

// missingChunks returns those that are not committed, by this run or, under a load id, by any.
func (r *exportRun) missingChunks(ctx context.Context) ([]chunk, error) {
	if r.LoadID == "" {
		return slices.DeleteFunc(slices.Clone(r.sorted.chunks), func(c chunk) bool { return r.done[c.number] }), nil
	}
	loaded, want := map[int]bool{}, r.entryFor(chunk{})
	err := r.DB.With(ctx, func(s *dialect.Session) error {
		if err := checkLedgerTable(ctx, r.DB, s); errors.Is(err, dialect.ErrNoTable) {
			return createTable(ctx, r.DB, s, ledgerTable(r.DB.Dialect))
		} else if err != nil {
			return err
		}
		return s.Each(ctx, func(rows *sql.Rows) error {
			var number, format int
			var definition string
			if err := rows.Scan(&number, &definition, &format); err != nil {
				return err
			}
			if loaded[number] = true; definition != want.definition && format == ledgerFormat {
				return fmt.Errorf("the load id %q has been used on %s with other rows or options: repeat that load as it was, or choose a new id", r.LoadID, r.Table)
			}
			return checkFormat(format)
		}, ledgerQuery(r.DB, ownNames(r.DB, "chunk", "definition", "format"), "job", "output_id", "table_name"), want.job, want.output, want.table)
	})
	missing := slices.DeleteFunc(slices.Clone(r.sorted.chunks), func(c chunk) bool { return loaded[c.number] })
	r.summary.Skipped = rowsIn(r.sorted.chunks) - rowsIn(missing) - r.summary.Written
	return missing, err
}

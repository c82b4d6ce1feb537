package load

import (
	"context"
	"database/sql"
	"strings"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/value"
)

// layoutMark parts a definition from a layout, in the ledger's column for the former.
const layoutMark = ":"

// holdings are what a ledger says of one table of one shard.
type holdings struct {
	definitions map[string]bool
	// mark is -1 if there is no markRow.
	mark  int
	swept int64
	// batches are by number, and the other outputs by id.
	batches map[int]progress
	others  map[string]progress
}

// progress is what a ledger says of a unit.
type progress struct {
	ID     string `json:"id"`
	Loaded int    `json:"loaded"`
	Chunks int    `json:"chunks"`
	Rows   int64  `json:"rows"`
	// Layout, if set, identifies the order of rows that have none of their own.
	Layout string `json:"layout,omitempty"`
}

func (p progress) complete() bool { return p.Chunks > 0 && p.Loaded == p.Chunks }

func newHoldings() *holdings {
	return &holdings{definitions: map[string]bool{}, mark: -1, swept: jobspec.NoHorizon, batches: map[int]progress{}, others: map[string]progress{}}
}

func (h *holdings) note(p progress) {
	if number := output.BatchNumber(p.ID); number > 0 {
		h.batches[number] = p
	} else {
		h.others[p.ID] = p
	}
}

// of returns how much of an output there is.
func (h *holdings) of(id string) progress {
	if p := h.batches[output.BatchNumber(id)]; p.ID == id {
		return p
	}
	return h.others[id]
}

// through returns the batch up to which none is missing, given the first that holds the table.
func (h *holdings) through(since int) int {
	number := max(h.mark, since-1, 0)
	for h.batches[number+1].complete() {
		number++
	}
	return number
}

// newest returns the id of the latest batch that there is any of. Where only a mark tells of it, that is its number alone.
func (h *holdings) newest() (number int, id string) {
	number = h.mark
	for n, p := range h.batches {
		if n > number {
			number, id = n, p.ID
		}
	}
	return number, id
}

// A ledger holds a job's holdings by table and shard, since shards may share a database.
type ledger map[string]map[int]*holdings

func (l ledger) of(table string, shard int) *holdings {
	if l[table] == nil {
		l[table] = map[int]*holdings{}
	}
	if l[table][shard] == nil {
		l[table][shard] = newHoldings()
	}
	return l[table][shard]
}

// readLedger returns what a database holds of a job's outputs, or dialect.ErrNoTable.
func readLedger(ctx context.Context, db *database.DB, s *dialect.Session, job string) (ledger, error) {
	found := ledger{}
	if err := checkLedgerTable(ctx, db, s); err != nil {
		return found, err
	}
	group := ownNames(db, "output_id", "table_name", "shard", "definition", "chunks", "format")
	return found, s.Each(ctx, func(rows *sql.Rows) error {
		var p progress
		var table, definition string
		var shard, format, last int
		if err := rows.Scan(&p.ID, &table, &shard, &definition, &p.Chunks, &format, &p.Loaded, &p.Rows, &last); err != nil {
			return err
		}
		h := found.of(table, shard)
		definition, p.Layout, _ = strings.Cut(definition, layoutMark)
		switch h.definitions[definition] = true; p.ID {
		case markRow:
			h.mark = max(h.mark, last)
		case turnRow:
		case sweptRow:
			h.swept = max(h.swept, int64(last)*value.MicrosPerMinute)
		default:
			h.note(p)
		}
		return checkFormat(format)
	}, ledgerQuery(db, group+", COUNT(*), SUM("+ownNames(db, "row_count")+"), MAX("+ownNames(db, "chunk")+")", "job")+" GROUP BY "+group, job)
}

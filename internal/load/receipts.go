package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
)

// receipts are the ledger of a table that is loaded at least once. They lie in the job's state, and are written
// after each chunk, so a crash in between loads that chunk again.
type receipts struct {
	Version    int        `json:"version"`
	Definition string     `json:"definition"`
	Mark       int        `json:"mark"`
	Outputs    []progress `json:"outputs"`
}

func (s *Shards) receiptsFile(table string, shard int) string {
	return storage.Join(s.job.State, "ledger", table, fmt.Sprintf("shard=%d.json", shard))
}

func (s *Shards) readReceipts(shard *Shard, t *jobspec.Table, into ledger) error {
	var r receipts
	if err := output.ReadJSON(s.files, s.receiptsFile(t.Name, shard.Number), &r); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h := into.of(t.Name, shard.Number)
	h.definitions[r.Definition], h.mark = true, r.Mark
	for _, p := range r.Outputs {
		h.note(p)
	}
	return checkFormat(r.Version)
}

func (s *Shards) writeReceipts(t *shardTable) error {
	r := receipts{ledgerFormat, t.definition, t.mark, slices.AppendSeq(slices.Collect(maps.Values(t.batches)), maps.Values(t.others))}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.files.Replace(s.receiptsFile(t.Name, t.shard), data, storage.Join(s.job.State, "ledger", "work"))
}

// appendChunk is loadChunk for such a table. Its chunks come one at a time, in order.
func (l *shardLoader) appendChunk(ctx context.Context, t *shardTable, e entry, rows rowfile.Rows) error {
	p := t.of(e.output)
	if e.chunk < p.Loaded {
		return nil
	}
	if rows.Count > 0 {
		if err := l.commit(ctx, func(s *dialect.Session) error {
			tx, err := join(ctx, l.shard.DB, s, t.target.write)
			if err == nil {
				_, err = tx.write(ctx, dialect.Batch{Rows: rows})
			}
			return err
		}); err != nil {
			return err
		}
	}
	l.rows.Add(int64(rows.Count))
	_, layout, _ := strings.Cut(e.definition, layoutMark)
	t.note(progress{e.output, e.chunk + 1, e.chunks, p.Rows + int64(rows.Count), layout})
	return l.writeReceipts(t)
}

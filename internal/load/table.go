package load

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/rowfile"
)

// A chunk has this many rows, or fewer if they would average over chunkBytes in all. The ledger counts chunks,
// so neither number may change within a ledgerFormat.
const (
	chunkRows  = 50_000
	chunkBytes = 16 << 20
)

// layoutOf tells apart outputs that have one id, but whose rows may be in different orders.
func layoutOf(dir *output.Dir, t *shardTable) string {
	if !t.Raw || dir.Series != nil {
		return ""
	}
	return fmt.Sprintf("%016x", xxh3.Hash(fmt.Append(nil, dir.PartsOf(t.Name, t.shard))))
}

func (l *shardLoader) loadTable(ctx context.Context, dir *output.Dir, t *shardTable) error {
	done, definition := progress{ID: dir.ID, Layout: layoutOf(dir, t)}, t.definition
	if done.Layout != "" {
		definition += layoutMark + done.Layout
	}
	group, ctx := errgroup.WithContext(ctx)
	load := l.loadChunk
	if t.AtLeastOnce {
		load = l.appendChunk
	}
	if t.AtLeastOnce || t.mergesStates() {
		group.SetLimit(1)
	}
	err := l.cut(dir, t, func(rows rowfile.Rows, chunks int) error {
		e := entry{unit: unit{l.job.Name, dir.ID, t.Name, t.shard}, chunk: done.Loaded, chunks: chunks, rows: rows.Count, definition: definition}
		done.Loaded, done.Chunks, done.Rows = done.Loaded+1, chunks, done.Rows+int64(rows.Count)
		// The writer is taken here, so that no more chunks are in memory than there are writers.
		if err := l.shard.server.takeWriter(ctx); err != nil {
			return err
		}
		group.Go(func() error {
			defer l.shard.server.freeWriter()
			if err := ctx.Err(); err != nil {
				return err
			}
			return load(ctx, t, e, rows)
		})
		return nil
	})
	if err = cmp.Or(group.Wait(), err); err == nil {
		t.note(done)
	}
	return err
}

// cut cuts the merged parts into chunks, which are thus the same however many reducers and writers there are.
// There is always one, and it then leaves out the rows that have expired.
func (l *shardLoader) cut(dir *output.Dir, t *shardTable, send func(rows rowfile.Rows, chunks int) error) error {
	parts := dir.PartsOf(t.Name, t.shard)
	var rows, size, scanned int64
	for _, part := range parts {
		rows, size = rows+part.Rows, size+part.Bytes
	}
	perChunk := min(chunkRows, chunkBytes*rows/max(1, size)+1)
	chunks := int(max(1, (rows+perChunk-1)/perChunk))
	var oldest []byte
	if horizon := l.horizon(t); horizon != jobspec.NoHorizon {
		oldest = l.job.KeyAt(t.Table, horizon)
	}
	var chunk rowfile.Rows
	err := dir.Scan(t.Table, parts, func(row []byte) error {
		if scanned%perChunk == 0 {
			if scanned > 0 {
				if err := send(chunk, chunks); err != nil {
					return err
				}
			}
			chunk = rowfile.Rows{Text: make([]byte, 0, min(perChunk, rows-scanned)*(size/rows+2))}
		}
		if scanned++; oldest != nil && bytes.Compare(rowfile.FieldAt(row, t.TimeKey), oldest) < 0 { // times sort as their text does
			l.result.Expired++
			return nil
		}
		if t.target.digest {
			row = appendDigest(row, len(t.Keys))
		}
		chunk.Append(row)
		return nil
	})
	if err != nil {
		return err
	} else if scanned != rows {
		return fmt.Errorf("%s changed while it was being read", dir.Path)
	}
	return send(chunk, chunks)
}

// appendDigest appends the field of dialect.DigestColumn.
func appendDigest(row []byte, keys int) []byte {
	var joined []byte
	for rest := row; keys > 0; keys-- {
		var field []byte
		field, rest = rowfile.CutField(rest)
		joined = append(rowfile.AppendUnescaped(joined, field), 0)
	}
	digest := sha256.Sum256(joined[:len(joined)-1])
	return hex.AppendEncode(append(row, '\t'), digest[:digestColumn.Width/2])
}

func (l *shardLoader) loadChunk(ctx context.Context, t *shardTable, e entry, rows rowfile.Rows) error {
	db, written := l.shard.DB, false
	err := l.commit(ctx, func(s *dialect.Session) error {
		err := l.takeTurn(ctx, s, t)
		if err == nil {
			err = e.insert(ctx, db, s)
		}
		if batch := output.BatchNumber(e.output); err == nil && batch > 0 {
			err = e.checkMark(ctx, db, s, batch)
		}
		if err != nil || rows.Count == 0 {
			return err
		}
		tx, err := join(ctx, db, s, t.target.write)
		if err == nil {
			if t.mergesStates() {
				tx.merge = newMerger(tx, t.Table).merge
			}
			_, err = tx.write(ctx, dialect.Batch{Rows: rows, Distinct: true})
		}
		if written = err == nil; written {
			err = tx.finish(ctx)
		}
		return err
	})
	if err == nil && written {
		l.rows.Add(int64(rows.Count))
	}
	return err
}

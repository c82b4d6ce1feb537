package load

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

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

// loadTable cuts the merged parts into chunks, which are thus the same however many reducers and writers there are.
func (l *shardLoader) loadTable(ctx context.Context, dir *output.Dir, t *shardTable) error {
	parts := dir.PartsOf(t.Name, l.shard.Number)
	var rows, size int64
	for _, part := range parts {
		rows, size = rows+part.Rows, size+part.Bytes
	}
	perChunk := min(chunkRows, chunkBytes*rows/max(1, size)+1)
	next := entry{
		unit:   unit{l.job.Name, dir.ID, t.Name, l.shard.Number},
		chunks: int(max(1, (rows+perChunk-1)/perChunk)), definition: t.definition,
	}
	group, ctx := errgroup.WithContext(ctx)
	var chunk rowfile.Rows
	var scanned, kept int64
	var oldest []byte
	if horizon := l.horizon(t); horizon != jobspec.NoHorizon {
		oldest = l.job.KeyAt(t.Table, horizon)
	}
	send := func() error {
		select {
		case l.shard.server.writers <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		e, sent := next, chunk
		e.rows, next.chunk, chunk = sent.Count, next.chunk+1, rowfile.Rows{}
		group.Go(func() error {
			defer func() { <-l.shard.server.writers }()
			return l.loadChunk(ctx, t.target, e, sent)
		})
		return nil
	}
	err := dir.Scan(t.Table, parts, func(row []byte) error {
		if scanned++; scanned > 1 && (scanned-1)%perChunk == 0 {
			if err := send(); err != nil {
				return err
			}
		}
		if oldest != nil && bytes.Compare(rowfile.FieldAt(row, t.TimeKey), oldest) < 0 { // times sort as their text does
			return nil
		}
		if kept++; t.target.digest {
			row = appendDigest(row, len(t.Keys))
		}
		chunk.Append(row)
		return nil
	})
	if err == nil && scanned != rows {
		err = fmt.Errorf("%s changed while it was being read", dir.Path)
	}
	if err == nil {
		err = send()
	}
	if err = cmp.Or(group.Wait(), err); err == nil {
		t.note(progress{id: dir.ID, loaded: next.chunks, chunks: next.chunks, rows: kept})
		l.result.Expired += rows - kept
	}
	return err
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

func (l *shardLoader) loadChunk(ctx context.Context, t *target, e entry, rows rowfile.Rows) error {
	db, written := l.shard.DB, false
	err := l.commit(ctx, func(s *dialect.Session) error {
		err := e.insert(ctx, db, s)
		if batch := output.BatchNumber(e.output); err == nil && batch > 0 {
			err = e.checkMark(ctx, db, s, batch)
		}
		if err != nil || rows.Count == 0 {
			return err
		}
		tx, err := join(ctx, db, s, t.write)
		if err == nil {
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

package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"logmill/internal/dialect"
	"logmill/internal/output"
	"logmill/internal/rowfile"
)

// A chunk has this many rows, or fewer if they would average over chunkBytes in all. The ledger counts chunks,
// so neither number may change within a ledgerFormat.
const (
	chunkRows  = 50_000
	chunkBytes = 16 << 20
)

// A Result says what a load did to one shard.
type Result struct {
	Shard    int    `json:"shard"`
	Database string `json:"database"`
	// Rows counts those committed by this load.
	Rows int64 `json:"rows"`
	// Complete counts the outputs, from the first, that the shard now has whole.
	Complete int    `json:"-"`
	Error    string `json:"error,omitempty"`
}

// Load gives each chosen shard what it lacks of the outputs, in order. A shard that fails stops only itself.
func (s *Shards) Load(ctx context.Context, outputs []Output) ([]Result, error) {
	results := make([]Result, len(s.Chosen))
	errs := s.Each(ctx, func(i int, shard *Shard) error {
		loader := &shardLoader{Shards: s, shard: shard}
		defer func() { results[i].Rows = loader.rows.Load() }()
		found, err := s.prepare(ctx, shard)
		for ; err == nil && results[i].Complete < len(outputs); results[i].Complete++ {
			if err = loader.loadOutput(ctx, found, outputs[results[i].Complete]); err != nil {
				break
			}
		}
		return err
	})
	for i, shard := range s.Chosen {
		if results[i].Shard, results[i].Database = shard.Number, shard.Name; errs[i] != nil {
			results[i].Error = errors.Unwrap(errs[i]).Error()
		}
	}
	return results, errors.Join(errs...)
}

type shardLoader struct {
	*Shards
	shard *Shard
	rows  atomic.Int64
}

func (l *shardLoader) loadOutput(ctx context.Context, found *Inspection, o Output) error {
	tables := found.Lacks(o)
	if len(tables) == 0 {
		return nil
	}
	dir, err := o.Open()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if o.Tables[table.Name] != l.job.Definition(table) {
			return refuse("%s was made under another definition of %s: put that back until it is loaded, or give the table a new name", o.Path, table.Name)
		}
		for _, part := range dir.PartsOf(table.Name, l.shard.Number) {
			if err := dir.Verify(part); err != nil {
				return err
			}
		}
	}
	for _, table := range tables {
		if err := l.loadTable(ctx, dir, found.targets[table.Name]); err != nil {
			return fmt.Errorf("load %s: %w", table.Name, err)
		}
	}
	return nil
}

// loadTable cuts the merged parts into chunks, which are thus the same however many reducers and writers there are.
func (l *shardLoader) loadTable(ctx context.Context, dir *output.Dir, t *target) error {
	parts := dir.PartsOf(t.job.Name, l.shard.Number)
	var rows, size int64
	for _, part := range parts {
		rows, size = rows+part.Rows, size+part.Bytes
	}
	perChunk := min(chunkRows, chunkBytes*rows/max(1, size)+1)
	next := entry{
		unit:   unit{l.job.Name, dir.ID, t.job.Name, l.shard.Number},
		chunks: int(max(1, (rows+perChunk-1)/perChunk)), definition: dir.Tables[t.job.Name],
	}
	group, ctx := errgroup.WithContext(ctx)
	var chunk rowfile.Rows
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
			return l.loadChunk(ctx, t, e, sent)
		})
		return nil
	}
	err := dir.Scan(t.job, parts, func(row []byte) error {
		if int64(chunk.Count) == perChunk {
			if err := send(); err != nil {
				return err
			}
		}
		if t.digest {
			row = appendDigest(row, len(t.job.Keys))
		}
		chunk.Append(row)
		return nil
	})
	if err == nil && int64(next.chunk)*perChunk+int64(chunk.Count) != rows {
		err = fmt.Errorf("%s changed while it was being read", dir.Path)
	}
	if err == nil {
		err = send()
	}
	return cmp.Or(group.Wait(), err)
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
	err := retry(ctx, l.shard.DB, func() error {
		return l.shard.With(ctx, func(s *dialect.Session) error {
			tx, err := begin(ctx, l.shard.DB, s, t.write)
			if err == nil {
				err = e.insert(ctx, l.shard.DB, s)
			}
			if err == nil {
				_, err = tx.write(ctx, dialect.Batch{Rows: rows, Distinct: true})
			}
			if err == nil {
				err = tx.finish(ctx)
			}
			if err != nil {
				return err
			}
			return s.Commit()
		})
	})
	if err == nil {
		l.rows.Add(int64(rows.Count))
	} else if errors.Is(err, errLoaded) {
		return nil
	}
	return err
}

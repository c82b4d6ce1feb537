package load

import (
	"context"
	"fmt"
	"maps"

	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

const (
	// sweepRows are deleted at a time, so that no lock is held for long.
	sweepRows = 5000
	// recentBatches keep their rows in the ledger, and so do up to as many again.
	recentBatches = 100
)

// tidy deletes the rows that have expired, from each table and from the ledger.
func (l *shardLoader) tidy(ctx context.Context) error {
	for _, t := range l.shard.seen.tables {
		if t.target == nil || l.pendingRebuild(t) != nil {
			continue
		}
		if err := l.sweep(ctx, t); err != nil {
			return fmt.Errorf("delete the old rows of %s: %w", t.Name, err)
		}
		if err := l.fold(ctx, t); err != nil {
			return fmt.Errorf("delete the old rows of %s: %w", ledgerName, err)
		}
	}
	return nil
}

// horizon returns the instant before which a table holds nothing.
func (l *shardLoader) horizon(t *shardTable) int64 {
	if lineage, ok := l.Series.Tables[t.Name]; ok && t.TimeKey >= 0 {
		return max(lineage.Horizon, t.swept)
	}
	return jobspec.NoHorizon
}

func (l *shardLoader) entry(t *shardTable, kind string, number int) entry {
	return entry{unit: unit{l.job.Name, kind, t.Name, t.shard}, chunk: number, chunks: 1, definition: t.definition}
}

// compareTime returns a condition on a table's TimeKey, whose value is the nth argument.
func (l *shardLoader) compareTime(t *shardTable, operator string, n int) string {
	key := t.Keys[t.TimeKey]
	column, _ := t.target.write.Table.Column(key.Name)
	return l.shard.Quote(column.Name) + " " + operator + " " + argumentFor(l.shard, t.target.write.Table, column.Name, key.Type.Kind, n)
}

// sweep notes how far it got, because looking again could take a scan of the whole table.
func (l *shardLoader) sweep(ctx context.Context, t *shardTable) error {
	horizon := l.horizon(t)
	if horizon == t.swept || horizon == jobspec.NoHorizon {
		return nil
	}
	statement := l.shard.DeleteSome(t.target.write.Table, l.compareTime(t, "<", 1), sweepRows)
	for deleted := int64(sweepRows); deleted >= sweepRows; l.result.Deleted += deleted {
		if err := l.transact(ctx, func(s *dialect.Session) (err error) {
			if deleted, err = s.Exec(ctx, statement, string(l.job.KeyAt(t.Table, horizon))); err != nil || deleted >= sweepRows {
				return err
			}
			return l.entry(t, sweptRow, int(horizon/value.MicrosPerMinute)).advance(ctx, l.shard.DB, s)
		}); err != nil {
			return err
		}
	}
	return nil
}

// fold puts a mark in place of the rows of old batches. It spares those that another shard may lack, because
// they will be offered again, and always the latest, whose id shows whether the state is the one that made it.
func (l *shardLoader) fold(ctx context.Context, t *shardTable) error {
	mark := l.Series.Expired
	if old := l.Series.Settled - recentBatches; old >= t.mark+recentBatches {
		mark = max(mark, old)
	}
	if mark = min(mark, t.through(l.Series.Tables[t.Name].Since)-1); mark <= max(t.mark, 0) || len(t.batches) == 0 {
		return nil
	}
	if t.AtLeastOnce {
		t.mark = mark
		maps.DeleteFunc(t.batches, func(batch int, _ progress) bool { return batch <= mark })
		return l.writeReceipts(t)
	}
	db := l.shard.DB
	return l.transact(ctx, func(s *dialect.Session) error {
		if err := l.entry(t, markRow, mark).advance(ctx, db, s); err != nil {
			return err
		}
		_, err := s.Exec(ctx, fmt.Sprintf("DELETE %s AND %s = %d AND %s BETWEEN 'batch-000000000' AND 'batch-%09d'",
			ledgerRows(db, "job", "table_name"), ownNames(db, "shard"), t.shard, ownNames(db, "output_id"), mark+1), l.job.Name, t.Name)
		return err
	})
}

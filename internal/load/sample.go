package load

import (
	"context"
	"errors"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
)

// sampleRows are looked at in each table.
const sampleRows = 1000

// Sample checks that some of a shard's rows are where the shard function puts them, and returns how many.
// The shard must have been inspected.
func (s *Shards) Sample(ctx context.Context, shard *Shard, placer *jobspec.Placer) (sampled int, err error) {
	for _, t := range shard.seen.tables {
		if t.target == nil || len(s.all) == 1 {
			continue
		}
		table, key := t.target.write.Table, t.target.write.Columns[t.ShardKey].Name
		query := shard.Some(sampleRows, shard.Quote(key), "FROM "+dialect.Qualified(shard, table)+" WHERE 1 = 1")
		if err := shard.Stream(ctx, query, func([]string) error { return nil }, func(row []database.Cell) error {
			sampled++
			typed := row[0].Text
			if row[0].Null {
				typed = "-"
			}
			number, err := placer.PlaceTyped(t.Table, typed)
			if err == nil && number != shard.Number {
				err = refuse("it holds a row of %s whose %s is %q, which the shard function puts on shard %d: mend the function, or the order of the URLs", table.Name, key, typed, number)
			}
			return err
		}); err != nil {
			return sampled, err
		}
	}
	return sampled, nil
}

// HasTable reports whether a shard has one of the job's tables yet.
func (s *Shards) HasTable(ctx context.Context, shard *Shard, table string) (has bool, err error) {
	err = shard.With(ctx, func(session *dialect.Session) error {
		_, err := shard.Describe(ctx, session, "", s.job.Shards.TableName(table, shard.Number))
		if has = err == nil; errors.Is(err, dialect.ErrNoTable) {
			return nil
		}
		return err
	})
	return has, err
}

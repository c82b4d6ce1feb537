package load

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/output"
)

// A Result says what a load did to one shard.
type Result struct {
	Shard    int    `json:"shard"`
	Database string `json:"database"`
	// Rows counts those committed by this load.
	Rows int64 `json:"rows"`
	// Expired counts those that were left out for their age, and Deleted those that were there and had grown too old.
	Expired int64  `json:"expired,omitempty"`
	Deleted int64  `json:"deleted,omitempty"`
	Error   string `json:"error,omitempty"`
}

// CatchUp gives each chosen shard the batches that it lacks, in order. A shard that fails stops only itself.
func (s *Shards) CatchUp(ctx context.Context, open func(batch int) (*output.Dir, error)) ([]Result, error) {
	return s.loadEach(ctx, func(l *shardLoader) error {
		for _, batch := range s.Lacks(l.shard) {
			dir, err := open(batch)
			if err == nil {
				err = l.loadOutput(ctx, dir, func(t *shardTable) bool { return s.needs(t, batch) })
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Load gives each chosen shard what it lacks of one output.
func (s *Shards) Load(ctx context.Context, dir *output.Dir) ([]Result, error) {
	s.Series = output.Series{Tables: map[string]output.Lineage{}}
	for i, t := range s.job.Tables {
		s.Series.Tables[t.Name] = output.Lineage{Horizon: s.job.Horizon(&s.job.Tables[i], time.Now())}
	}
	if dir.Series != nil {
		s.Series = *dir.Series
	}
	if err := s.Vet(ctx); err != nil {
		return nil, err
	}
	return s.loadEach(ctx, func(l *shardLoader) error {
		return l.loadOutput(ctx, dir, func(t *shardTable) bool { return !t.of(dir.ID).complete() })
	})
}

func (s *Shards) loadEach(ctx context.Context, load func(*shardLoader) error) ([]Result, error) {
	results := make([]Result, len(s.Chosen))
	errs := s.Each(ctx, func(i int, shard *Shard) error {
		l := &shardLoader{Shards: s, shard: shard, result: &results[i]}
		defer func() { results[i].Rows = l.rows.Load() }()
		if err := s.prepare(ctx, shard); err != nil {
			return err
		}
		if err := load(l); err != nil {
			return err
		}
		return l.tidy(ctx)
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
	shard  *Shard
	result *Result
	rows   atomic.Int64
}

// loadOutput checks all that it is to load of an output, and then loads it.
func (l *shardLoader) loadOutput(ctx context.Context, dir *output.Dir, wanted func(*shardTable) bool) error {
	var chosen []int
	for i, t := range l.shard.seen.tables {
		if _, held := dir.Tables[t.Name]; held && wanted(t) {
			if err := l.admit(dir, t); err != nil {
				return err
			}
			chosen = append(chosen, i)
		}
	}
	for _, i := range chosen {
		err := l.clearFor(ctx, dir, i)
		if err == nil {
			err = l.loadTable(ctx, dir, l.shard.seen.tables[i])
		}
		if err != nil {
			return fmt.Errorf("load %s: %w", l.job.Tables[i].Name, err)
		}
	}
	return nil
}

// admit refuses an output that is damaged, or would count lines twice or in the wrong way.
func (l *shardLoader) admit(dir *output.Dir, t *shardTable) error {
	if dir.Tables[t.Name] != t.definition {
		return refuse("%s was made under another definition of %s: put that back until it is loaded, or %s", dir.Path, t.Name, rebuildAdvice)
	}
	if series := dir.Series; series != nil {
		switch rebuilt, held := series.Tables[t.Name].Rebuilt, t.batches[series.Last].ID; {
		case series.Last <= t.mark:
			return refuse("%s is batch %d, and the ledger's rows for %s have expired up to batch %d, so its lines would count twice: do not load it again",
				dir.Path, series.Last, t.Name, t.mark)
		case held != "" && held != dir.ID:
			return refuse("it holds %s, which has the number of %s, so lines would count twice: the job's state was lost or is an old copy. Restore it", held, dir.ID)
		case rebuilt > 0 && rebuilt < series.Last && t.mark < rebuilt-1:
			return refuse("%s follows batch %d, a rebuild that would delete its rows: load that first", dir.Path, rebuilt)
		}
	}
	if t.target == nil && (dir.Series == nil || dir.Series.Tables[t.Name].Rebuilt != dir.Series.Last) {
		return refuse("%s lacks columns that %s has: %s", t.Name, dir.Path, rebuildAdvice)
	}
	if begun := t.of(dir.ID); begun.Loaded > 0 && begun.Layout != layoutOf(dir, t) {
		return refuse("%s has some rows of another output of the same lines, in another order: finish loading that one, and not %s", t.Name, dir.Path)
	}
	for _, part := range dir.PartsOf(t.Name, l.shard.Number) {
		if err := dir.Verify(part); err != nil {
			return err
		}
	}
	return nil
}

// transact runs work in a transaction, as one of the server's writers, until it commits or is found to have.
func (l *shardLoader) transact(ctx context.Context, work func(*dialect.Session) error) error {
	if err := l.shard.server.takeWriter(ctx); err != nil {
		return err
	}
	defer l.shard.server.freeWriter()
	return l.commit(ctx, work)
}

// commit is transact for a caller that is a writer already.
func (l *shardLoader) commit(ctx context.Context, work func(*dialect.Session) error) error {
	err := retry(ctx, l.shard.DB, func() error {
		return l.shard.With(ctx, func(s *dialect.Session) error {
			if err := s.Begin(ctx); err != nil {
				return err
			}
			if err := work(s); err != nil {
				return err
			}
			return s.Commit()
		})
	})
	if errors.Is(err, errLoaded) {
		return nil
	}
	return err
}

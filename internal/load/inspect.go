package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/value"
)

// An Inspection is what was found in a shard that is fit to load.
type Inspection struct {
	// Missing lists the tables that have yet to be made.
	Missing []*dialect.Table

	tables []*shardTable // in the job's order
}

// A shardTable is one of the job's tables in one shard.
type shardTable struct {
	*jobspec.Table
	*holdings
	shard      int
	definition string
	// target is nil if the table is missing, or if a rebuild must first run the statements in remake.
	target *target
	remake []string
}

// Inspect checks a shard's tables and ledger against the job, and changes nothing.
func (s *Shards) Inspect(ctx context.Context, shard *Shard) (*Inspection, error) {
	found := &Inspection{}
	err := shard.With(ctx, func(session *dialect.Session) error {
		held, err := readLedger(ctx, shard.DB, session, s.job.Name)
		if errors.Is(err, dialect.ErrNoTable) {
			if s.keepsLedger() {
				defer func() { found.Missing = append(found.Missing, ledgerTable(shard.Dialect)) }()
			}
		} else if err != nil {
			return err
		}
		var refusals []error
		for i := range s.job.Tables {
			table := &s.job.Tables[i]
			if table.AtLeastOnce {
				if err := s.readReceipts(shard, table, held); err != nil {
					return err
				}
			}
			t := &shardTable{Table: table, holdings: held.of(table.Name, shard.Number), shard: shard.Number, definition: s.job.Definition(table)}
			found.tables = append(found.tables, t)
			have, err := shard.Describe(ctx, session, "", s.job.Shards.TableName(table.Name, shard.Number))
			if errors.Is(err, dialect.ErrNoTable) {
				have, found.Missing = nil, append(found.Missing, s.design(shard, table))
			} else if err != nil {
				return err
			}
			refusals = append(refusals, s.checkTable(shard, t, have, held[table.Name]))
		}
		return errors.Join(refusals...)
	})
	if shard.seen = nil; err == nil {
		shard.seen = found
	}
	return found, err
}

// rebuildAdvice ends the refusals that a rebuild gets past.
const rebuildAdvice = "run `logmill run` with --rebuild all or --rebuild FROM..TO"

// checkTable refuses to add to rows that were counted or placed in another way. Have is nil if the table is missing.
func (s *Shards) checkTable(shard *Shard, t *shardTable, have *dialect.Table, byShard map[int]*holdings) (err error) {
	rebuild, changed := s.pendingRebuild(t), false
	for number, h := range byShard {
		if number != shard.Number && s.beside(shard, number) {
			continue
		}
		for definition := range h.definitions {
			changed = changed || definition != t.definition
		}
		switch {
		case rebuild != nil && len(h.others) > 0:
			return refuse("the table %s also holds %s, which `logmill run` did not read, so a rebuild would lose those rows. "+
				"If it may, first delete that output's rows from %s", t.Name, slices.Min(slices.Collect(maps.Keys(h.others))), ledgerName)
		case rebuild != nil:
		case changed:
			return refuse("the table %s holds rows of another definition: its keys, measures, `where`, time zone or shards have changed. "+
				"Put them back, give the table a new name, or %s", t.Name, rebuildAdvice)
		case number != shard.Number:
			return refuse("the database holds the rows of shard %d: put the URLs back in their order, or run `logmill run` with --rebuild all", number)
		case have == nil && len(h.definitions) > 0:
			return refuse("the table %s is gone, but %s says that it was loaded: restore it, or %s", t.Name, ledgerName, rebuildAdvice)
		}
	}
	if err := s.checkHistory(t); err != nil || have == nil {
		return err
	}
	t.target, err = fit(shard.Dialect, t.Table, have)
	if unfit, ok := errors.AsType[*unfitError](err); ok && rebuild != nil && changed {
		if rebuild.Window == value.Always {
			t.remake, err = []string{"DROP TABLE " + dialect.Qualified(shard, have)}, nil
		} else if unfit.additions != nil {
			t.remake, err = unfit.additions, nil
		}
	}
	return err
}

// beside reports whether a shard's database is also that of the numbered one.
func (s *Shards) beside(shard *Shard, number int) bool {
	return number < len(s.all) && s.all[number].Name == shard.Name
}

// checkHistory refuses a table that is ahead of the Series, or too far behind it.
func (s *Shards) checkHistory(t *shardTable) error {
	if number, id := t.newest(); s.Made != nil && number > 0 {
		if made, err := s.Made(number, id); err != nil {
			return err
		} else if !made {
			return refuse("it holds a batch %d that %s has no record of, so lines would count twice: the state was lost or is an old copy. "+
				"Restore it, or start over with a new state and empty databases", number, s.job.State)
		}
	}
	lineage, known := s.Series.Tables[t.Name]
	if first := t.through(lineage.Since) + 1; known && first <= s.Series.Expired && s.needs(t, first) {
		return refuse("the table %s lacks the batches from %d to %d, which have expired: restore a newer backup, or run `logmill run` with --rebuild all. "+
			"A longer `keep` would spare this", t.Name, first, s.Series.Expired)
	}
	return nil
}

// Rows returns how many rows of a batch the shard has committed, or nil if its ledger no longer says.
func (found *Inspection) Rows(batch int) *int64 {
	var rows int64
	for _, t := range found.tables {
		if rows += t.batches[batch].Rows; batch <= t.mark {
			return nil
		}
	}
	return &rows
}

// Survey inspects each chosen shard.
func (s *Shards) Survey(ctx context.Context) ([]*Inspection, []error) {
	found := make([]*Inspection, len(s.Chosen))
	return found, s.Each(ctx, func(i int, shard *Shard) (err error) {
		found[i], err = s.Inspect(ctx, shard)
		return err
	})
}

// vetTime is how long a silent shard may delay the others.
const vetTime = 2 * time.Second

// Vet returns the refusals of the shards that answer at once, so that nothing starts that they would stop.
func (s *Shards) Vet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vetTime)
	defer cancel()
	_, errs := s.Survey(ctx)
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool {
		_, refused := errors.AsType[*RefusalError](err)
		return !refused
	})...)
}

// prepare inspects a shard, and makes the tables that it lacks.
func (s *Shards) prepare(ctx context.Context, shard *Shard) error {
	found, err := s.Inspect(ctx, shard)
	if err != nil || len(found.Missing) == 0 {
		return err
	}
	for _, table := range found.Missing {
		if err := shard.With(ctx, func(session *dialect.Session) error { return createTable(ctx, shard.DB, session, table) }); err != nil {
			return err
		}
	}
	if found, err = s.Inspect(ctx, shard); err == nil && len(found.Missing) > 0 {
		err = fmt.Errorf("the table %s was created, but cannot be seen: check the user's privileges", found.Missing[0].Name)
	}
	return err
}

func createTable(ctx context.Context, db *database.DB, s *dialect.Session, table *dialect.Table) error {
	statement := db.CreateTable(table)
	if err := s.Run(ctx, statement); err != nil && db.Classify(err) != dialect.Duplicate { // another loader may be making it too
		return fmt.Errorf("create the table %s: %w. Someone who may can run:\n%s", table.Name, err, statement)
	}
	return nil
}

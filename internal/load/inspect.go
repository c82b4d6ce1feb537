package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/jobspec"
	"logmill/internal/output"
)

// An Output is a directory that is to be loaded.
type Output struct {
	ID, Path string
	// Tables gives the definition of each table that it holds.
	Tables map[string]string
	// Open is called only if a shard lacks it.
	Open func() (*output.Dir, error)
}

// An Inspection is what was found in a shard that is fit to load.
type Inspection struct {
	// Missing lists the tables that have yet to be made.
	Missing []*dialect.Table

	job     *jobspec.Job
	shard   int
	targets map[string]*target
	ledger  map[unit]progress
}

// Inspect checks a shard's tables and ledger against the job, and changes nothing.
func (s *Shards) Inspect(ctx context.Context, shard *Shard) (*Inspection, error) {
	found := &Inspection{job: s.job, shard: shard.Number, targets: map[string]*target{}}
	return found, shard.With(ctx, func(session *dialect.Session) (err error) {
		var refusals []error
		for i := range s.job.Tables {
			table := &s.job.Tables[i]
			have, err := shard.Describe(ctx, session, "", table.Name)
			switch {
			case errors.Is(err, dialect.ErrNoTable):
				found.Missing = append(found.Missing, design(shard.Dialect, table))
			case err != nil:
				return err
			default:
				found.targets[table.Name], err = fit(shard.Dialect, table, have)
				refusals = append(refusals, err)
			}
		}
		if found.ledger, err = readLedger(ctx, shard.DB, session, s.job.Name); errors.Is(err, dialect.ErrNoTable) {
			found.Missing = append(found.Missing, ledgerTable(shard.Dialect))
		} else if err != nil {
			return err
		}
		if err := s.checkLedger(shard, found.ledger); err != nil {
			return err
		}
		return errors.Join(refusals...)
	})
}

// checkLedger refuses to add to rows that were counted or placed in another way.
func (s *Shards) checkLedger(shard *Shard, ledger map[unit]progress) error {
	definitions := output.NewManifest(s.job, "", 0).Tables
	for u, p := range ledger {
		definition, current := definitions[u.table]
		switch {
		case !current:
			continue
		case p.definition != definition:
			return refuse("the table %s holds rows of another definition: its keys, measures, `where`, time zone or shards have changed. "+
				"Put them back, or give the table a new name", u.table)
		case u.shard >= len(s.all) || s.all[u.shard].Name != shard.Name:
			return refuse("the database holds the rows of shard %d: put the URLs back in their order", u.shard)
		}
		if s.CheckOutput != nil {
			if err := s.CheckOutput(u.output); err != nil {
				return &RefusalError{err.Error()}
			}
		}
	}
	return nil
}

// Lacks returns the tables of an output that the shard has yet to get.
func (found *Inspection) Lacks(o Output) (tables []*jobspec.Table) {
	for i := range found.job.Tables {
		table := &found.job.Tables[i]
		if _, held := o.Tables[table.Name]; held && !found.ledger[unit{found.job.Name, o.ID, table.Name, found.shard}].complete() {
			tables = append(tables, table)
		}
	}
	return tables
}

// vetTime is how long a silent shard may delay the others.
const vetTime = 2 * time.Second

// Vet returns the refusals of the shards that answer at once, so that nothing starts that they would stop.
func (s *Shards) Vet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vetTime)
	defer cancel()
	var refusals []error
	for _, err := range s.Each(ctx, func(_ int, shard *Shard) error {
		_, err := s.Inspect(ctx, shard)
		return err
	}) {
		if _, refused := errors.AsType[*RefusalError](err); refused {
			refusals = append(refusals, err)
		}
	}
	return errors.Join(refusals...)
}

// prepare inspects a shard, and makes the tables that it lacks.
func (s *Shards) prepare(ctx context.Context, shard *Shard) (*Inspection, error) {
	found, err := s.Inspect(ctx, shard)
	if err != nil || len(found.Missing) == 0 {
		return found, err
	}
	for _, table := range found.Missing {
		if err := shard.With(ctx, func(session *dialect.Session) error { return createTable(ctx, shard.DB, session, table) }); err != nil {
			return nil, err
		}
	}
	if found, err = s.Inspect(ctx, shard); err == nil && len(found.Missing) > 0 {
		err = fmt.Errorf("the table %s was created, but cannot be seen: check the user's privileges", found.Missing[0].Name)
	}
	return found, err
}

func createTable(ctx context.Context, db *database.DB, s *dialect.Session, table *dialect.Table) error {
	statement := db.CreateTable(table)
	if err := s.Run(ctx, statement); err != nil && db.Classify(err) != dialect.Duplicate { // another loader may be making it too
		return fmt.Errorf("create the table %s: %w. Someone who may can run:\n%s", table.Name, err, statement)
	}
	return nil
}

package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"logmill/internal/dialect"
	"logmill/internal/output"
	"logmill/internal/value"
)

// pendingRebuild returns a rebuild that has yet to delete a table's rows, or nil. It prefers one of all time.
func (s *Shards) pendingRebuild(t *shardTable) (pending *output.Rebuild) {
	for i, r := range s.Series.Rebuilds {
		if t.mark < r.Number-1 && slices.Contains(r.Tables, t.Name) && (pending == nil || r.Window == value.Always) {
			pending = &s.Series.Rebuilds[i]
		}
	}
	return pending
}

// Foresee checks that every shard could take the last of the Series' rebuilds, which is yet to be made.
// It returns the batch up to which they all have its tables.
func (s *Shards) Foresee(ctx context.Context) (after int, err error) {
	r, databases := s.Series.Rebuilds[len(s.Series.Rebuilds)-1], map[string]int{}
	for _, shard := range s.all {
		if other, shared := databases[shard.Name]; shared && !s.job.Shards.NamesTables() {
			return 0, fmt.Errorf("shards %d and %d are one database, so a rebuild of either would delete the other's rows: give each its own, or set shards.table_name", other, shard.Number)
		}
		databases[shard.Name] = shard.Number
	}
	found, errs := s.Survey(ctx)
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	after = s.Series.Last
	for _, shard := range found[:min(len(found), r.Shards)] {
		for _, t := range shard.tables {
			if lineage, ok := s.Series.Tables[t.Name]; ok && slices.Contains(r.Tables, t.Name) {
				after = min(after, t.through(lineage.Since))
			}
		}
	}
	return after, nil
}

// clearFor makes room in the ith table for an output, if that rebuilds it. Moving the mark up to the batch
// before is what says that this has been done.
func (l *shardLoader) clearFor(ctx context.Context, dir *output.Dir, i int) error {
	t, series := l.shard.seen.tables[i], dir.Series
	if series == nil || series.Tables[t.Name].Rebuilt != series.Last || t.mark >= series.Last-1 {
		return nil
	}
	r := series.Rebuilds[len(series.Rebuilds)-1]
	if through := t.through(series.Tables[t.Name].Since); through < r.After && t.shard < r.Shards {
		return refuse("%s is a rebuild, which must follow batch %d: load the batches from %d on first", dir.Path, r.After, through+1)
	}
	if t.target == nil {
		if err := l.remake(ctx, i); err != nil {
			return err
		}
		t = l.shard.seen.tables[i]
	}
	if err := l.transact(ctx, func(s *dialect.Session) error { return l.clear(ctx, s, t, r) }); err != nil {
		return err
	}
	t.holdings = newHoldings()
	t.mark = r.Number - 1
	return nil
}

// remake gives the ith table its new columns. It looks again first, since another loader may have just done so.
func (l *shardLoader) remake(ctx context.Context, i int) error {
	if err := l.prepare(ctx, l.shard); err != nil {
		return err
	}
	statements := l.shard.seen.tables[i].remake
	for _, statement := range statements {
		slog.Info(fmt.Sprintf("shard %d: %s", l.shard.Number, statement))
	}
	if err := l.shard.With(ctx, func(s *dialect.Session) error { return s.Run(ctx, statements...) }); err != nil {
		return err
	}
	if err := l.prepare(ctx, l.shard); err != nil || l.shard.seen.tables[i].target != nil {
		return err
	}
	return errors.New("it still does not fit the job: drop it, and run again")
}

func (l *shardLoader) clear(ctx context.Context, s *dialect.Session, t *shardTable, r output.Rebuild) error {
	db, mark := l.shard.DB, l.entry(t, markRow, r.Number-1)
	if err := mark.insert(ctx, db, s); err != nil {
		return err
	}
	if err := mark.checkMark(ctx, db, s, r.Number); err != nil {
		return err
	}
	// What stays is the new mark, and the rows of the other shards that belong in this database.
	kept := fmt.Sprintf("%s = '%s' AND %s = %d AND %s = %d", ownNames(db, "output_id"), markRow, ownNames(db, "shard"), t.shard, ownNames(db, "chunk"), mark.chunk)
	for number := range l.all {
		if number != t.shard && l.beside(l.shard, number) {
			kept += fmt.Sprintf(" OR %s = %d", ownNames(db, "shard"), number)
		}
	}
	if _, err := s.Exec(ctx, fmt.Sprintf("DELETE %s AND NOT (%s)", ledgerRows(db, "job", "table_name"), kept), l.job.Name, t.Name); err != nil {
		return err
	}
	statement := "DELETE FROM " + dialect.Qualified(db, t.target.write.Table)
	if r.Window == value.Always {
		return s.Run(ctx, statement)
	}
	_, err := s.Exec(ctx, statement+" WHERE "+l.compareTime(t, ">=", 1)+" AND "+l.compareTime(t, "<", 2),
		string(l.job.KeyAt(t.Table, r.Window.From)), string(l.job.KeyAt(t.Table, r.Window.To)))
	return err
}

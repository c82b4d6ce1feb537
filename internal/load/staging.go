package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"logmill/internal/dialect"
)

// resolveStaging pairs the staging table's columns with the target's: by name, or failing that by place, as Sqoop does.
func (r *exportRun) resolveStaging(ctx context.Context, s *dialect.Session) error {
	staging, err := r.describe(ctx, s, r.Staging)
	if err != nil {
		return err
	}
	if dialect.Qualified(r.DB, staging) == dialect.Qualified(r.DB, r.final.Table) {
		return fmt.Errorf("--staging-table %s is the target itself: name another table", r.Staging)
	}
	r.plan = dialect.Write{Table: staging}
	for _, c := range r.final.Columns {
		twin, err := findColumn(staging, c.Name, "--staging-table")
		for i := 0; err != nil && len(staging.Columns) == len(r.final.Table.Columns) && i < len(staging.Columns); i++ {
			if r.final.Table.Columns[i].Name == c.Name {
				twin, err = staging.Columns[i], nil
			}
		}
		if err != nil {
			return err
		}
		if twin.Kind != c.Kind || twin.Scale < c.Scale || twin.Bits < c.Bits {
			return fmt.Errorf("--staging-table: %s is %s there and %s in the target, so values could change: make them the same", twin.Name, twin.Declared, c.Declared)
		}
		r.plan.Columns = append(r.plan.Columns, twin)
	}
	rows, err := r.count(ctx, s, staging)
	if err == nil && rows > 0 && !r.ClearStaging {
		err = fmt.Errorf("the staging table %s is not empty: empty it, or add --clear-staging-table", r.Staging)
	}
	return err
}

// loadThroughStaging fills the staging table, and then moves its rows to the target in one transaction.
func (r *exportRun) loadThroughStaging(ctx context.Context) error {
	empty := func(ctx context.Context) error {
		return r.DB.With(ctx, func(s *dialect.Session) error {
			return s.Run(ctx, "DELETE FROM "+dialect.Qualified(r.DB, r.plan.Table))
		})
	}
	if r.ClearStaging {
		if err := empty(ctx); err != nil {
			return err
		}
	}
	err := r.load(ctx)
	staged := r.summary.Written
	if r.summary.Written = 0; err == nil {
		r.summary.Untracked = r.final.Table.NoRollback
		err = r.DB.With(ctx, func(s *dialect.Session) error { return r.migrate(ctx, s, staged) })
	} else if partial, ok := errors.AsType[*PartialError](err); ok { // but the target is untouched
		err = fmt.Errorf("load the staging table: %s", partial.Error())
	}
	if err == nil {
		r.summary.Written = staged
		slog.Info(fmt.Sprintf("Migrated %d records from %s to %s", staged, r.Staging, r.Table))
		return nil
	}
	// Its rows are all ours, and would only stop the next run.
	err = errors.Join(err, empty(context.WithoutCancel(ctx)))
	if refusedRow(r.DB, err) && !r.final.Table.NoRollback {
		r.plan = r.final
		if reject, ok := errors.AsType[*Reject](r.attempt(ctx, attempt{writers: 1, careful: true, rehearsal: true, only: r.sorted.chunks})); ok {
			return reject
		}
	}
	return err
}

func (r *exportRun) migrate(ctx context.Context, s *dialect.Session, staged int64) error {
	staging := dialect.Qualified(r.DB, r.plan.Table)
	if err := s.Begin(ctx); err != nil {
		return err
	}
	moved, err := s.Exec(ctx, r.DB.InsertFrom(&r.final, fmt.Sprintf("SELECT %s FROM %s", dialect.List(r.DB, dialect.Names(r.plan.Columns)), staging)))
	if err != nil {
		return fmt.Errorf("move the rows from %s: %w", r.Staging, err)
	}
	deleted, err := s.Exec(ctx, "DELETE FROM "+staging)
	if err != nil {
		return err
	}
	if moved < staged || deleted != staged { // SQL Server counts what triggers write too
		return fmt.Errorf("%d rows were staged, but %d moved and %d were deleted: see that no other load uses %s", staged, moved, deleted, r.Staging)
	}
	if err = s.Commit(); err != nil && r.DB.Transient(err) {
		return &PartialError{fmt.Errorf("it is not known whether the %d rows were moved: %w", staged, err)}
	}
	return err
}

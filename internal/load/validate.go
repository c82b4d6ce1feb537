package load

import (
	"context"
	"fmt"

	"logmill/internal/dialect"
)

func (r *exportRun) count(ctx context.Context, s *dialect.Session, t *dialect.Table) (int64, error) {
	return s.Count(ctx, "SELECT COUNT(*) FROM "+dialect.Qualified(r.DB, t))
}

// validate is Sqoop's check: the whole table must hold as many rows as were loaded.
func (r *exportRun) validate(ctx context.Context, w *rangeWriter) error {
	total, err := r.count(ctx, w.session, r.plan.Table)
	if want := r.summary.Read - r.summary.Rejected; err == nil && total != want {
		return fmt.Errorf("validation failed: %d records were read, but %s would hold %d rows. --validate compares whole tables, so it suits only one that starts empty",
			want, r.plan.Table.Name, total)
	}
	return err
}

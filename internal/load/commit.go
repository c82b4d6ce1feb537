package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/extsort"
)

// commitTogether is the only stretch in which a failure can leave some of the rows. Nothing interrupts it.
func (r *exportRun) commitTogether(ctx context.Context, writers []*rangeWriter) error {
	// One that finished early may have lost its connection since.
	harmless, _, _ := r.DB.Savepoint(savepoint)
	for i := 0; i < len(writers) && len(writers) > 1; i++ {
		if err := writers[i].session.Run(ctx, harmless); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var errs []error
	for i, w := range writers {
		err := w.commit(context.WithoutCancel(ctx))
		if _, unsure := errors.AsType[*unsureError](err); err != nil && i == 0 && !unsure {
			return err
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return &PartialError{err}
	}
	return nil
}

// A PartialError reports a load that failed after its first commit.
type PartialError struct{ error }

// An unsureError reports rows that may or may not have been committed.
type unsureError struct{ error }

// replayFor is how long a database may take to come back between one commit and the next.
const replayFor = 10 * time.Second

// commit commits what is open. If the answer is lost, it writes the same rows again, where that is safe.
func (w *rangeWriter) commit(ctx context.Context) error {
	err := w.session.Commit()
	if err == nil {
		w.committed()
		return nil
	}
	w.close()
	if !w.DB.Transient(err) {
		return fmt.Errorf("%s were not committed: %w", w.describeOpen(), err)
	}
	if w.replayable() || len(w.open) == 0 {
		slog.Warn(fmt.Sprintf("a commit failed (%v): writing its %d rows again", err, w.pending.Written))
		for deadline := time.Now().Add(replayFor); err != nil && w.DB.Transient(err) && time.Now().Before(deadline); {
			err = retry(ctx, w.DB, func() error { return w.replay(ctx) })
		}
	}
	if err != nil {
		return &unsureError{fmt.Errorf("it is not known whether %s were committed: %w", w.describeOpen(), err)}
	}
	w.committed()
	return nil
}

func (w *rangeWriter) replay(ctx context.Context) error {
	again := &rangeWriter{exportRun: w.exportRun, write: w.write, chunks: w.open, progress: func(int) {}}
	again.write.Impatient, again.refused = false, newRejectList(w.Export, 0)
	defer again.close()
	defer again.refused.sorter.Close()
	if w.write.Careful && w.LoadID == "" && w.Mode == dialect.Insert { // it would take its own rows for duplicates
		return errors.New("the connection was lost")
	}
	err := again.run(ctx)
	if err == nil {
		return again.session.Commit()
	}
	// The first try held these keys until it ended, so if one is taken, that try took it.
	if errors.Is(err, errLoaded) || w.Mode == dialect.Insert && len(again.open) == 1 && w.DB.Classify(err) == dialect.Duplicate {
		return nil
	}
	return err
}

// describeOpen says which rows are written but not committed.
func (w *rangeWriter) describeOpen() string {
	if len(w.open) == 0 {
		return "no rows"
	}
	var ends [2]string
	for i, c := range []chunk{w.open[0], w.open[len(w.open)-1]} {
		_ = w.scan(c, func(at extsort.Position, row, _ []byte) { // if it cannot be read, the count must do
			if i == 1 || ends[0] == "" {
				ends[i] = w.describeKey(at, row)
			}
		})
	}
	return fmt.Sprintf("the %d rows from %s to %s", w.pending.Written, ends[0], ends[1])
}

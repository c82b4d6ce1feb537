package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"logmill/internal/dialect"
)

// An attempt is one try at writing every chunk that is missing.
type attempt struct {
	writers int
	// careful finds each row that the database refuses, at some cost in speed.
	careful bool
	// rehearsal commits nothing.
	rehearsal bool
	// only, if set, replaces the chunks that are missing.
	only []chunk
}

// A rangeWriter writes a range of chunks on one connection, and leaves its last transaction open.
type rangeWriter struct {
	*exportRun
	write    dialect.Write
	chunks   []chunk
	refused  *rejectList
	progress func(rows int)
	// asItGoes obeys the chunks that ask for a commit. That must wait if rejects are yet to be kept.
	asItGoes bool

	session *dialect.Session
	tx      *transaction
	buffer  []byte
	// open lists the chunks that are written but not committed, and closed those that are.
	open, closed    []chunk
	pending, stored Summary
}

// A chunkError says in which chunk a writer failed.
type chunkError struct {
	chunk chunk
	err   error
}

func (e *chunkError) Error() string { return e.err.Error() }
func (e *chunkError) Unwrap() error { return e.err }

func (r *exportRun) attempt(ctx context.Context, a attempt) (err error) {
	chunks := a.only
	if chunks == nil {
		if chunks, err = r.missingChunks(ctx); err != nil {
			return err
		}
	}
	refused := newRejectList(r.Export, r.sorted.rejects.count)
	defer refused.sorter.Close()
	ranges, progress := deal(chunks, a.writers), r.Progress("loading", rowsIn(chunks))
	write := r.plan
	write.Careful, write.Impatient, r.summary.Writers = a.careful, len(ranges) > 1, len(ranges)
	var writers []*rangeWriter
	defer func() {
		for _, w := range writers {
			w.close()
			for _, c := range w.closed {
				r.done[c.number] = true
			}
			r.summary.Written, r.summary.Unmatched = r.summary.Written+w.stored.Written, r.summary.Unmatched+w.stored.Unmatched
		}
	}()
	group, writing := errgroup.WithContext(ctx)
	for _, chunks := range ranges {
		w := &rangeWriter{exportRun: r, write: write, chunks: chunks, refused: refused, progress: progress, asItGoes: !a.rehearsal && (!a.careful || r.MaxErrors == 0)}
		writers = append(writers, w)
		group.Go(func() error { return w.run(writing) })
	}
	if err := group.Wait(); err != nil || a.rehearsal {
		return err
	}
	if err := r.keepRejects(refused); err != nil {
		return err
	}
	if r.Validate {
		if err := r.validate(ctx, writers[0]); err != nil {
			return err
		}
	}
	return r.commitTogether(ctx, writers)
}

func (w *rangeWriter) run(ctx context.Context) (err error) {
	if w.session, err = w.DB.Connect(ctx); err != nil {
		return err
	}
	if w.tx, err = begin(ctx, w.DB, w.session, w.write); err != nil {
		return err
	}
	for _, c := range w.chunks {
		if err := w.writeChunk(ctx, c); err != nil {
			return &chunkError{c, err}
		}
		if w.progress(c.rows); w.write.Table.NoRollback {
			w.committed()
		}
		if c.commit && w.asItGoes {
			if err := w.commitAndGoOn(ctx); err != nil {
				return err
			}
		}
	}
	return w.tx.finish(ctx)
}

func (w *rangeWriter) writeChunk(ctx context.Context, c chunk) error {
	if w.LoadID != "" {
		if err := w.entryFor(c).insert(ctx, w.DB, w.session); err != nil {
			return err
		}
	}
	w.open = append(w.open, c)
	if w.write.Careful {
		return w.writeCarefully(ctx, c)
	}
	rows, err := w.batch(c, w.buffer)
	if err != nil {
		return err
	}
	w.buffer = rows.Text
	unmatched, err := w.tx.write(ctx, rows)
	w.pending.Written, w.pending.Unmatched = w.pending.Written+int64(c.rows), w.pending.Unmatched+unmatched
	return err
}

func (w *rangeWriter) commitAndGoOn(ctx context.Context) (err error) {
	if err := w.tx.finish(ctx); err != nil {
		return err
	}
	if err := w.commit(context.WithoutCancel(ctx)); err != nil {
		return &PartialError{err}
	}
	if w.session == nil {
		if w.session, err = w.DB.Connect(ctx); err != nil {
			return err
		}
	}
	w.tx, err = begin(ctx, w.DB, w.session, w.write)
	return err
}

func (w *rangeWriter) committed() {
	w.stored.Written, w.stored.Unmatched = w.stored.Written+w.pending.Written, w.stored.Unmatched+w.pending.Unmatched
	w.pending, w.open, w.closed = Summary{}, nil, append(w.closed, w.open...)
}

var errDiscard = errors.New("the connection has settings of its own")

func (w *rangeWriter) close() {
	if w.session != nil {
		w.session.Close(errDiscard)
		w.session = nil
	}
}

// commitTogether is the only stretch in which a failure can leave some of the rows. Nothing interrupts it.
func (r *exportRun) commitTogether(ctx context.Context, writers []*rangeWriter) error {
	// One that finished early may have lost its connection since.
	for i := 0; i < len(writers) && len(writers) > 1; i++ {
		if err := writers[i].session.Run(ctx, "SAVEPOINT logmill"); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var errs []error
	for i, w := range writers {
		err := w.commit(context.WithoutCancel(ctx))
		if _, unsure := errors.AsType[*UnsureError](err); err != nil && i == 0 && !unsure {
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

// An UnsureError reports rows that may or may not have been committed.
type UnsureError struct {
	Rows int64
	text string
}

func (e *UnsureError) Error() string { return e.text }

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
		return &UnsureError{w.pending.Written, fmt.Sprintf("it is not known whether %s were committed: %v", w.describeOpen(), err)}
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
		_ = w.scan(c, func(at position, row, _ []byte) { // if it cannot be read, the count must do
			if i == 1 || ends[0] == "" {
				ends[i] = w.describeKey(at, row)
			}
		})
	}
	return fmt.Sprintf("the %d rows from %s to %s", w.pending.Written, ends[0], ends[1])
}

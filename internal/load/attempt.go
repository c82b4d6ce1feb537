package load

import (
	"context"
	"errors"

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

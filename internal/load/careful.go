package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/extsort"
	"logmill/internal/rowfile"
)

// A suspect is a row that the database may refuse.
type suspect struct {
	at          extsort.Position
	row, record []byte
}

// writeCarefully writes a chunk without the rows that the database refuses, which it finds by halving.
func (w *rangeWriter) writeCarefully(ctx context.Context, c chunk) error {
	var suspects []suspect
	var known error
	err := w.scan(c, func(at extsort.Position, row, record []byte) {
		if s := (suspect{at, bytes.Clone(row), bytes.Clone(record)}); w.enders[at] != nil {
			known = cmp.Or(known, w.refuse(s, w.enders[at]))
		} else {
			suspects = append(suspects, s)
		}
	})
	if err = cmp.Or(err, known); err != nil {
		return err
	}
	return w.halve(ctx, suspects, !c.repeats)
}

func (w *rangeWriter) batchOf(suspects []suspect, distinct bool) dialect.Batch {
	rows := dialect.Batch{Rows: rowfile.Rows{Text: w.buffer[:0]}, Distinct: distinct}
	for _, s := range suspects {
		rows.Append(s.row)
	}
	w.buffer = rows.Text
	return rows
}

func (w *rangeWriter) halve(ctx context.Context, suspects []suspect, distinct bool) error {
	if len(suspects) == 0 {
		return nil
	}
	unmatched, err := w.tx.try(ctx, w.tx.writer, w.batchOf(suspects, distinct))
	switch _, ended := errors.AsType[*endedError](err); {
	case err == nil:
		w.pending.Written, w.pending.Unmatched = w.pending.Written+int64(len(suspects)), w.pending.Unmatched+unmatched
		return nil
	case !refusedRow(w.DB, err):
		return err
	case ended:
		return w.findEnder(ctx, suspects, distinct, err)
	case len(suspects) == 1:
		return w.refuse(suspects[0], err)
	}
	if err := w.halve(ctx, suspects[:len(suspects)/2], distinct); err != nil {
		return err
	}
	return w.halve(ctx, suspects[len(suspects)/2:], distinct)
}

func (w *rangeWriter) refuse(s suspect, cause error) error {
	if s.record == nil {
		s.record = s.row
	}
	reason := fmt.Sprintf("the database refused the row (%s): %v", describeFields(w.write.Columns, s.row, nil), cause)
	return cmp.Or(w.refused.add(s.at, reason, s.record), w.refused.overflow())
}

// errStartAgain ends an attempt that has found a row to leave out, but has lost its transaction.
var errStartAgain = errors.New("a refused row ended the transaction")

// findEnder finds the first row whose refusal ends a transaction, by trying ever closer beginnings in new ones.
func (w *rangeWriter) findEnder(ctx context.Context, suspects []suspect, distinct bool, refusal error) error {
	var broken error
	i := sort.Search(len(suspects), func(i int) bool {
		w.session.Rollback()
		tx, err := begin(ctx, w.DB, w.session, w.write)
		if err == nil {
			_, err = tx.write(ctx, w.batchOf(suspects[:i+1], distinct))
		}
		if err != nil && !refusedRow(w.DB, err) {
			broken = err
		} else if err != nil {
			refusal = err
		}
		return err != nil
	})
	if broken != nil || i == len(suspects) { // it is refused only after rows that the transaction took with it
		return cmp.Or(broken, refusal)
	}
	w.enders[suspects[i].at] = refusal
	return cmp.Or(w.refuse(suspects[i], refusal), errStartAgain)
}

// explainQuickly returns the Reject behind a refusal, if the chunk alone shows it and one is all that it takes to fail.
func (r *exportRun) explainQuickly(ctx context.Context, refusal error) error {
	failed, ok := errors.AsType[*chunkError](refusal)
	// In the order of the files, or among updates, a row may be refused only for lack of those before it.
	if !ok || r.MaxErrors > 0 || !r.sorted.order.sorts() || r.Mode != dialect.Insert && len(r.plan.Table.Unique) > 1 {
		return nil
	}
	return r.attempt(ctx, attempt{writers: 1, careful: true, rehearsal: true, only: []chunk{failed.chunk}})
}

// describeFields shows some of a row's fields, or all, by name.
func describeFields(columns []dialect.Column, row []byte, places []int) string {
	const most = 12
	var shown []string
	for i := range min(most, len(columns)) {
		if places != nil && i == len(places) {
			break
		} else if places != nil {
			i = places[i]
		}
		text := "NULL"
		if field := rowfile.FieldAt(row, i); !rowfile.IsNull(field) {
			text = fmt.Sprintf("%.80q", rowfile.AppendUnescaped(nil, field))
		}
		shown = append(shown, columns[i].Name+" = "+text)
	}
	return strings.Join(shown, ", ")
}

// describeKey says where a row comes in the order of loading.
func (r *exportRun) describeKey(at extsort.Position, row []byte) string {
	if r.sorted.order.sorts() {
		return "(" + describeFields(r.final.Columns, row, r.sorted.order.columns) + ")"
	}
	place := r.reject(at, "", nil)
	return fmt.Sprintf("%s, line %d,", place.File, place.Line)
}

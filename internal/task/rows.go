package task

import (
	"errors"
	"fmt"

	"logmill/internal/jobspec"
	"logmill/internal/output"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
	"logmill/internal/value"
)

// A rowWriter writes a row for each record straight to its shard's file, since there is nothing to merge.
type rowWriter struct {
	table   *jobspec.Table
	columns []keyFunc
	printed []printed
	placer  *jobspec.Placer
	shards  []*output.PartWriter
	row     []byte
	text    []byte
}

func newRowWriter(job *jobspec.Job, t *jobspec.Table, placer *jobspec.Placer, tree *storage.Tree, mapper int) *rowWriter {
	w := &rowWriter{table: t, printed: make([]printed, len(t.Keys)), placer: placer}
	for i, key := range t.Keys {
		w.columns = append(w.columns, bindKey(i, key.Expr))
	}
	for range job.Shards.Count() {
		w.shards = append(w.shards, output.NewPartWriter(tree, fmt.Sprintf("part-m-%05d", mapper), job.Shards.Count()*len(job.Tables)))
	}
	return w
}

func (w *rowWriter) add(r *value.Record) (err error) {
	row, shard := w.row[:0], 0
	for i, column := range w.columns {
		typ := w.table.Keys[i].Type
		if column.text == nil {
			n := column.number(r)
			if row = w.appendNumber(row, i, n); i == w.table.ShardKey {
				shard, err = w.placer.PlaceNumber(typ, typ.KeyNumber(n))
			}
		} else {
			text := column.text(r)
			if w.text = value.AppendKeyText(w.text[:0], text, typ.Width); i == w.table.ShardKey {
				shard, err = w.placer.PlaceText(w.text)
			}
			if len(text) == 0 {
				row = append(row, rowfile.Null...)
			} else {
				row = rowfile.AppendEscaped(row, w.text)
			}
		}
		row = append(row, '\t')
	}
	out := w.shards[shard]
	if row[len(row)-1], w.row = '\n', row; err == nil && !out.Started() {
		err = out.Start(w.table.Name, shard)
	}
	if err != nil {
		return err
	}
	out.Row = append(out.Row, row...)
	return out.EndRow()
}

func (w *rowWriter) appendNumber(row []byte, i int, n int64) []byte {
	switch typ := w.table.Keys[i].Type; {
	case n == value.Missing:
		return append(row, rowfile.Null...)
	case typ.Kind != value.Timestamp || n < 0:
		return typ.AppendValue(row, n)
	default: // lines repeat their second
		fraction := n % 1e6
		if row = w.printed[i].append(row, value.Type{Kind: value.Timestamp}, n-fraction); fraction == 0 {
			return row
		}
		return value.AppendFraction(row, uint64(fraction/value.Pow10(6-typ.Scale)), typ.Scale)
	}
}

func (w *rowWriter) finish() (parts []output.Part, err error) {
	for _, out := range w.shards {
		written, failed := out.Finish()
		parts, err = append(parts, written...), errors.Join(err, failed)
	}
	return parts, err
}

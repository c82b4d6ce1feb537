package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"logmill/internal/dialect"
	"logmill/internal/extsort"
	"logmill/internal/rowfile"
)

// A chunk is consecutive sorted rows. Its bounds depend on the rows alone, because the ledger counts chunks.
type chunk struct {
	number     int
	from       []byte // the sort key of its first row
	rows, size int
	// repeats says that some of its rows tie, and tied that its first ties with the last of the chunk before.
	repeats, tied bool
	// commit says that a writer commits after it, if it is to commit as it goes.
	commit bool
}

// rowOf returns the row of a sorted value, and the record that it came from if that was kept.
func (r *exportRun) rowOf(stored []byte) (row, record []byte) {
	if r.MaxErrors == 0 {
		return stored, nil
	}
	row, record, _ = bytes.Cut(stored, []byte("\n"))
	return row, record
}

// cutChunks goes through the sorted rows once. On the way it sees duplicates, which the database would only refuse later.
func (r *exportRun) cutChunks(ctx context.Context) error {
	s := r.sorted
	var lastKey, lastRow []byte
	var current *chunk
	for pairs, n := s.runs.Scan(nil, nil), 0; ; n++ {
		key, stored, err := pairs.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		row, _ := r.rowOf(stored)
		tied := n > 0 && bytes.Equal(extsort.Stem(key), extsort.Stem(lastKey))
		if tied && s.order.unique && r.MaxErrors == 0 {
			if err := r.checkDistinct(lastKey, lastRow, key, row); err != nil {
				return err
			}
		}
		if due := r.CommitEvery > 0 && n%r.CommitEvery == 0; n == 0 || due || current.rows == chunkRows || current.size >= chunkBytes {
			if n > 0 {
				current.commit = due
			}
			s.chunks = append(s.chunks, chunk{number: len(s.chunks), from: bytes.Clone(key), tied: tied})
			if current, tied = &s.chunks[len(s.chunks)-1], false; ctx.Err() != nil {
				return ctx.Err()
			}
		}
		current.rows, current.size, current.repeats = current.rows+1, current.size+len(row)+1, current.repeats || tied
		if lastKey = append(lastKey[:0], key...); s.order.unique {
			lastRow = append(lastRow[:0], row...)
		}
	}
}

func (r *exportRun) checkDistinct(lastKey, lastRow, key, row []byte) error {
	for _, i := range r.sorted.order.columns {
		if field := rowfile.FieldAt(row, i); rowfile.IsNull(field) || !bytes.Equal(field, rowfile.FieldAt(lastRow, i)) {
			return nil // only the database can tell
		}
	}
	firstAt := extsort.PositionIn(lastKey)
	at := extsort.PositionIn(key)
	first := r.reject(firstAt, "", nil)
	return r.reject(at, fmt.Sprintf("duplicate key %s, first seen in %s, line %d: remove one, or let the last win with --update-key and --update-mode allowinsert",
		r.describeKey(at, row), first.File, first.Line), row)
}

// scan passes the rows of a chunk to visit.
func (r *exportRun) scan(c chunk, visit func(at extsort.Position, row, record []byte)) error {
	pairs := r.sorted.runs.Scan(c.from, nil)
	for range c.rows {
		key, stored, err := pairs.Next()
		if err != nil {
			return fmt.Errorf("read the sorted rows back: %w", err)
		}
		at := extsort.PositionIn(key)
		row, record := r.rowOf(stored)
		visit(at, row, record)
	}
	return nil
}

// batch returns the rows of a chunk, in a buffer that it may reuse.
func (r *exportRun) batch(c chunk, buffer []byte) (dialect.Batch, error) {
	if cap(buffer) < c.size {
		buffer = make([]byte, 0, c.size+c.size/8)
	}
	b := dialect.Batch{Rows: rowfile.Rows{Text: buffer[:0]}, Distinct: !c.repeats}
	err := r.scan(c, func(_ extsort.Position, row, _ []byte) { b.Append(row) })
	return b, err
}

// deal divides chunks among at most n writers, as equal ranges that part no rows that tie.
func deal(chunks []chunk, n int) (ranges [][]chunk) {
	total, dealt, start := rowsIn(chunks), int64(0), 0
	for i, c := range chunks {
		// It goes to the next writer if most of it lies in that one's share.
		if i > start && !c.tied && (dealt+int64(c.rows)/2)*int64(n) > total*int64(len(ranges)+1) {
			ranges, start = append(ranges, chunks[start:i]), i
		}
		dealt += int64(c.rows)
	}
	return append(ranges, chunks[start:])
}

func rowsIn(chunks []chunk) (rows int64) {
	for _, c := range chunks {
		rows += int64(c.rows)
	}
	return rows
}

package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
)

// The driver buffers a whole array, and the protocol counts its errors in 16 bits.
const (
	arrayRows  = 10_000
	arrayBytes = 4 << 20
)

type writer struct {
	Dialect
	s       *dialect.Session
	w       *dialect.Write
	columns []dialect.Column
	arrays  []array
	// statement takes an argument for each of the places in columns. It is empty for a Call, and for an Update of keys alone.
	statement string
	places    []int
	keys      []int
}

// Prepare implements dialect.Dialect.
func (Dialect) Prepare(ctx context.Context, s *dialect.Session, w *dialect.Write) (dialect.Writer, error) {
	p := &writer{s: s, w: w, columns: w.Stored(typeOf)}
	var others []int
	for i := range p.columns {
		if p.arrays = append(p.arrays, array{column: &p.columns[i]}); len(w.Merges) > 0 && w.Merges[i] == dialect.Key {
			p.keys = append(p.keys, i)
		} else {
			others = append(others, i)
		}
		p.places = append(p.places, i)
	}
	switch w.Mode {
	case dialect.Insert:
		p.statement = fmt.Sprintf("INSERT INTO %s VALUES (%s)", w.Target(p), p.each(p.places, ", ", conversion))
	case dialect.Update:
		p.statement, p.places = p.update(others), slices.Concat(others, p.keys)
	case dialect.Upsert:
		p.statement = p.merge()
	}
	if w.Careful { // so that an error comes with the row that causes it
		return p, p.Finish(ctx)
	}
	return p, nil
}

func (w *writer) Finish(ctx context.Context) error {
	return w.s.Run(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
}

// each spells the columns at some places, numbering them from 1.
func (w *writer) each(places []int, separator string, spell func(c *dialect.Column, n int) string) string {
	parts := make([]string, len(places))
	for n, i := range places {
		parts[n] = spell(&w.columns[i], n+1)
	}
	return strings.Join(parts, separator)
}

// matches compares a key with a value. A CHAR is padded, and equals only another CHAR that is not.
func (w *writer) matches(c *dialect.Column, fresh string) string {
	if padded, ok := map[string]string{"CHAR": "CHAR(2000)", "NCHAR": "NCHAR(1000)"}[c.Base()]; ok {
		fresh = "CAST(" + fresh + " AS " + padded + ")"
	}
	return "t." + w.Quote(c.Name) + " = " + fresh
}

// source returns a row of arguments, numbered after some others.
func (w *writer) source(places []int, before int) string {
	return "SELECT " + w.each(places, ", ", func(c *dialect.Column, n int) string { return conversion(c, before+n) + " " + w.Quote(c.Name) }) + " FROM dual"
}

func (w *writer) on() string {
	return w.each(w.keys, " AND ", func(c *dialect.Column, _ int) string { return w.matches(c, "s."+w.Quote(c.Name)) })
}

// update only sets columns, since measures are merged by an Upsert.
func (w *writer) update(others []int) string {
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("UPDATE %s t SET %s WHERE %s", dialect.Qualified(w, w.w.Table),
		w.each(others, ", ", func(c *dialect.Column, n int) string { return w.Quote(c.Name) + " = " + conversion(c, n) }),
		w.each(w.keys, " AND ", func(c *dialect.Column, n int) string { return w.matches(c, conversion(c, len(others)+n)) }))
}

// merge runs once for each element, so the last row of a key wins.
func (w *writer) merge() string {
	matched := w.w.Changes(w, dialect.Spelling{Column: "t.%s", Old: "t.%s", Fresh: "s.%s", KeepKeys: true})
	if matched != "" {
		matched = " WHEN MATCHED THEN UPDATE SET " + matched
	}
	return fmt.Sprintf("MERGE INTO %s t USING (%s) s ON (%s)%s WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
		dialect.Qualified(w, w.w.Table), w.source(w.places, 0), w.on(), matched, dialect.List(w, dialect.Names(w.columns)),
		w.each(w.places, ", ", func(c *dialect.Column, _ int) string { return "s." + w.Quote(c.Name) }))
}

func (w *writer) Write(ctx context.Context, rows dialect.Batch) (unmatched int64, err error) {
	size, left := 0, rows.Count
	for row := range rows.All {
		size, left = size+len(row), left-1
		for i := range w.arrays {
			var field []byte
			field, row = rowfile.CutField(row)
			w.arrays[i].add(field)
		}
		if count := len(w.arrays[0].ends); left == 0 || count == arrayRows || size >= arrayBytes {
			missed, err := w.flush(ctx, count)
			if size, unmatched = 0, unmatched+missed; err != nil {
				return 0, err
			}
		}
	}
	return unmatched, nil
}

// flush writes the arrays in order, each row with a long value by itself, and empties them.
func (w *writer) flush(ctx context.Context, count int) (unmatched int64, err error) {
	defer func() {
		for i := range w.arrays {
			w.arrays[i].data, w.arrays[i].ends = w.arrays[i].data[:0], w.arrays[i].ends[:0]
		}
	}()
	if w.w.Mode == dialect.Call {
		return 0, w.call(ctx, count)
	}
	long := func(row int) bool { return slices.ContainsFunc(w.arrays, func(a array) bool { return a.long(row) }) }
	unmatched = int64(count)
	for from, to := 0, 1; from < count && w.statement != ""; from, to = to, to+1 {
		for !long(from) && to < count && !long(to) {
			to++
		}
		written, err := w.send(ctx, from, to)
		if unmatched -= written; err != nil {
			return 0, err
		}
	}
	if w.w.Mode != dialect.Update {
		return 0, nil
	}
	// The driver gives only the sum of the rows that each element changed.
	if w.statement != "" && slices.ContainsFunc(w.w.Table.Unique, func(index dialect.Index) bool { return index.Is(w.w.Keys()) }) {
		return unmatched, nil
	}
	return w.countUnmatched(ctx, count)
}

// send binds rows as arrays. If some are refused, the others stay and the driver hides the causes, so it undoes them and halves.
func (w *writer) send(ctx context.Context, from, to int) (written int64, err error) {
	set, undo, _ := w.Savepoint("logmill_array")
	if to-from > 1 {
		if err := w.s.Run(ctx, set); err != nil {
			return 0, err
		}
	}
	// It is never prepared, because a prepared one keeps the types of its first arguments.
	written, err = w.s.Exec(ctx, w.statement, w.arguments(w.places, from, to, false)...)
	if w.Classify(err) == dialect.Duplicate && w.w.Native() { // another writer added the key since the MERGE looked
		return 0, &dialect.ClassedError{Class: dialect.Conflict, Err: err}
	} else if code(err) != arrayErrors || to-from == 1 {
		return written, err
	}
	if err := w.s.Run(ctx, undo); err != nil {
		return 0, err
	}
	if written, err = w.send(ctx, from, (from+to)/2); err != nil {
		return 0, err
	}
	rest, err := w.send(ctx, (from+to)/2, to)
	return written + rest, err
}

func (w *writer) arguments(places []int, from, to int, scalar bool) []any {
	arguments := make([]any, len(places))
	for n, i := range places {
		arguments[n] = w.arrays[i].argument(from, to, scalar)
	}
	return arguments
}

// maxScalars keeps a statement that cannot take arrays quick to parse.
const maxScalars = 500

// inGroups passes on rows a group at a time, each row spelt around its own scalar arguments.
func (w *writer) inGroups(places []int, count int, spell func(before int) string, run func(rows []string, arguments []any) error) error {
	var rows []string
	var arguments []any
	for i := range count {
		rows, arguments = append(rows, spell(len(arguments))), append(arguments, w.arguments(places, i, i+1, true)...)
		if i+1 == count || len(arguments)+len(places) > maxScalars {
			if err := run(rows, arguments); err != nil {
				return err
			}
			rows, arguments = nil, nil
		}
	}
	return nil
}

func (w *writer) countUnmatched(ctx context.Context, count int) (unmatched int64, err error) {
	err = w.inGroups(w.keys, count, func(before int) string { return w.source(w.keys, before) }, func(rows []string, arguments []any) error {
		n, err := w.s.Count(ctx, fmt.Sprintf("SELECT COUNT(*) FROM (%s) s WHERE NOT EXISTS (SELECT 1 FROM %s t WHERE %s)",
			strings.Join(rows, " UNION ALL "), dialect.Qualified(w, w.w.Table), w.on()), arguments...)
		unmatched += n
		return err
	})
	return unmatched, err
}

func (w *writer) call(ctx context.Context, count int) error {
	return w.inGroups(w.places, count, func(before int) string {
		return dialect.Qualified(w, w.w.Table) + "(" + w.each(w.places, ", ", func(c *dialect.Column, n int) string { return conversion(c, before+n) }) + ");"
	}, func(calls []string, arguments []any) error {
		_, err := w.s.Exec(ctx, "BEGIN "+strings.Join(calls, " ")+" END;", arguments...)
		return err
	})
}

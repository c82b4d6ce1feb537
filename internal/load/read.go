package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"logmill/internal/coerce"
	"logmill/internal/dialect"
	"logmill/internal/extsort"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// sortMemory is what all readers together hold before they spill.
const sortMemory = 96 << 20

// sorted is every record of an Export, checked. A pair's value is the row, then, if rejects are kept, a line end and the record.
type sorted struct {
	order   order
	runs    extsort.Runs
	chunks  []chunk
	rejects *rejectList
	sorters []*extsort.Sorter
	// digest identifies the rows and their order.
	digest   uint64
	nullKeys bool
}

func (s *sorted) close() {
	if s == nil {
		return
	}
	for _, sorter := range append(s.sorters, s.rejects.sorter) {
		_ = sorter.Close() // it was only ever scratch
	}
}

// A reorder is what a row can show: that the rows need another order.
type reorder struct{ order }

func (reorder) Error() string { return "the rows need another order" }

// sort reads and checks the whole input.
func (r *exportRun) sort(ctx context.Context, o order) error {
	r.sorted.close()
	r.sorted = &sorted{order: o, rejects: newRejectList(r.Export, 0)}
	err := r.read(ctx)
	if needed, ok := errors.AsType[reorder](err); ok {
		return r.sort(ctx, needed.order)
	}
	if err = cmp.Or(r.sorted.rejects.overflow(), err); err != nil {
		return err
	}
	r.summary.Rejected = r.sorted.rejects.count
	return r.cutChunks(ctx)
}

type fileBlock struct {
	file int
	read rowfile.Block
}

func (r *exportRun) read(ctx context.Context) error {
	cores, progress := runtime.GOMAXPROCS(0), r.Progress("reading", -1)
	blocks, runs := make(chan fileBlock, cores), make([]extsort.Runs, cores)
	r.sorted.sorters = make([]*extsort.Sorter, cores)
	var read atomic.Int64
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(blocks)
		return r.readFiles(ctx, blocks, cores)
	})
	for core := range cores {
		group.Go(func() error {
			// Made here, so that it shares no cache line with another core's.
			c := r.newConverter(extsort.New(sortMemory / cores))
			r.sorted.sorters[core] = c.sorter
			// Blocks that were handed out are finished even after a reject too many, so that the first in a file is the one reported.
			for block := range blocks {
				c.file, c.records = block.file, 0
				if err := block.read(c.add); err != nil {
					return err
				}
				read.Add(int64(c.records))
				progress(c.records)
			}
			if ctx.Err() == nil {
				runs[core] = c.sorter.Finish()
			}
			mu.Lock()
			defer mu.Unlock()
			r.sorted.digest, r.sorted.nullKeys = r.sorted.digest+c.digest, r.sorted.nullKeys || c.nullKeys
			return ctx.Err()
		})
	}
	err := group.Wait()
	r.sorted.runs, r.summary.Read = slices.Concat(runs...), read.Load()
	return err
}

func (r *exportRun) readFiles(ctx context.Context, blocks chan<- fileBlock, atOnce int) error {
	columns := r.inputColumns()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	var noted sync.Map
	for i, file := range r.Input.Files {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			note, err := r.Input.Read(file, columns, func(block rowfile.Block) error {
				select {
				case blocks <- fileBlock{i, block}:
					return r.sorted.rejects.overflow()
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			if err != nil {
				return fmt.Errorf("%s: %w", file.Path, err)
			}
			if _, said := noted.LoadOrStore(note, true); note != "" && !said {
				slog.Warn(file.Path + ": " + note)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *exportRun) readAs(c *dialect.Column) *dialect.Column {
	for name, as := range r.ReadAs {
		if strings.EqualFold(name, c.Name) {
			as.Nullable = true
			return &as
		}
	}
	return nil
}

func (r *exportRun) inputColumns() (columns []rowfile.Column) {
	for _, c := range r.final.Columns {
		nulls := append([]string{""}, r.OtherNulls...)
		switch cmp.Or(r.readAs(&c), &c).Kind {
		case value.Text:
			nulls = r.TextNulls
		case value.JSON, value.UUID, value.Other: // Sqoop can load these only as text
			nulls = append(nulls, r.TextNulls...)
		}
		columns = append(columns, rowfile.Column{Name: c.Name, Nulls: nulls})
	}
	return columns
}

// A converter turns records into sorted rows, on one goroutine.
type converter struct {
	*exportRun
	sorter        *extsort.Sorter
	as            []*dialect.Column
	serial        int // the place of a column that the database can number, or -1
	file, records int
	digest        uint64
	nullKeys      bool

	row, key, scratch []byte
	fields            [][2]int // where each lies in row
}

func (r *exportRun) newConverter(sorter *extsort.Sorter) *converter {
	c := &converter{exportRun: r, sorter: sorter, serial: -1, fields: make([][2]int, len(r.final.Columns))}
	for i := range r.final.Columns {
		column := &r.final.Columns[i]
		if c.as = append(c.as, r.readAs(column)); column.Is(dialect.FillsNull) && r.Mode != dialect.Update && r.sorted.order.sorts() {
			c.serial = i
		}
	}
	return c
}

func (c *converter) field(i int) []byte { return c.row[c.fields[i][0]:c.fields[i][1]] }

func (c *converter) add(record *rowfile.Record) error {
	c.records++
	at, fault := positionOf(c.file, record.Line), record.Fault
	if fault == nil {
		fault = c.convert(record.Fields)
	}
	if fault != nil {
		return c.sorted.rejects.add(at, fault.Error(), rawOf(record))
	}
	if c.serial >= 0 && (rowfile.IsNull(c.field(c.serial)) || string(c.field(c.serial)) == "0") {
		return reorder{fileOrder}
	}
	c.key = c.key[:0]
	for _, i := range c.sorted.order.columns {
		var sure bool
		if c.key, sure = appendSortKey(c.key, &c.final.Columns[i], c.field(i)); !sure && c.Mode != dialect.Insert {
			return reorder{c.sorted.order.without(c.final.Columns, dialect.Caseless)}
		}
		c.nullKeys = c.nullKeys || rowfile.IsNull(c.field(i))
	}
	if c.key = at.append(c.key); c.LoadID != "" {
		c.digest += xxh3.HashSeed(c.row, uint64(at))
	}
	if c.MaxErrors > 0 {
		c.row = append(append(c.row, '\n'), rawOf(record)...)
	}
	return c.sorter.Add(c.key, c.row)
}

// rawOf returns a record's text, making some up for a format that has none.
func rawOf(record *rowfile.Record) []byte {
	if record.Raw != nil {
		return record.Raw
	}
	var raw []byte
	for _, field := range record.Fields {
		if field.Form == rowfile.Absent {
			raw = append(raw, rowfile.Null...)
		}
		raw = append(rowfile.AppendEscaped(raw, field.Text), '\t')
	}
	return raw[:len(raw)-1]
}

func (c *converter) convert(fields []rowfile.Field) (err error) {
	row := c.row[:0]
	for i, field := range fields {
		start, column := len(row), &c.final.Columns[i]
		if as := c.as[i]; as != nil && field.Form != rowfile.Absent {
			field, err = c.reread(as, column, field)
		}
		if err == nil {
			row, err = coerce.Append(row, column, field, c.Zone)
		}
		if err != nil {
			shown := fmt.Sprintf("%.80q", fields[i].Text)
			if field.Form == rowfile.Absent {
				shown = "NULL"
			}
			return fmt.Errorf("column %s (%s), value %s: %w", column.Name, column.Declared, shown, err)
		}
		c.fields[i], row = [2]int{start, len(row)}, append(row, '\t')
	}
	c.row = row[:len(row)-1]
	return nil
}

// reread reads a field as another type than its column's.
func (c *converter) reread(as, column *dialect.Column, field rowfile.Field) (_ rowfile.Field, err error) {
	if as.Kind != value.Text {
		c.scratch, err = coerce.Append(c.scratch[:0], as, field, c.Zone)
		return rowfile.Field{Text: c.scratch}, err
	}
	if column.Kind == value.Binary {
		field.Form = rowfile.Bytes
	}
	return field, nil
}

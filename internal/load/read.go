package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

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
	blocks := make(chan fileBlock, cores)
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
			mu.Lock()
			defer mu.Unlock()
			r.sorted.digest, r.sorted.nullKeys = r.sorted.digest+c.digest, r.sorted.nullKeys || c.nullKeys
			return ctx.Err()
		})
	}
	err := group.Wait()
	if r.summary.Read = read.Load(); err == nil {
		r.sorted.runs = extsort.Finish(r.sorted.sorters)
	}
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

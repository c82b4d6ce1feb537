package load

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"logmill/internal/coerce"
	"logmill/internal/dialect"
	"logmill/internal/extsort"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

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
	at, fault := extsort.PositionOf(c.file, record.Line), record.Fault
	if fault == nil {
		fault = c.convert(record.Fields)
	}
	if fault != nil {
		return c.sorted.rejects.add(at, fault.Error(), record.Text())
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
	if c.key = at.Append(c.key); c.LoadID != "" {
		c.digest += xxh3.HashSeed(c.row, uint64(at))
	}
	if c.MaxErrors > 0 {
		c.row = append(append(c.row, '\n'), record.Text()...)
	}
	return c.sorter.Add(c.key, c.row)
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

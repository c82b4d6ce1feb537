package load

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// An order says how an Export's rows are sorted. Rows that tie keep the order of the files.
//
// It only has to come close to the order of the table's index, for speed. But rows that the database takes for one key
// must tie, so that one writer gets them and the last one wins. It may tie more than that.
type order struct {
	// columns are places in a row.
	columns []int
	// unique says that they make a key that refuses duplicates.
	unique bool
}

// fileOrder ties every row.
var fileOrder = order{}

func (o order) sorts() bool { return len(o.columns) > 0 }

func chooseOrder(w *dialect.Write) order {
	place := func(name string) int {
		return slices.IndexFunc(w.Columns, func(c dialect.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	numbered := slices.ContainsFunc(w.Table.Columns, func(c dialect.Column) bool { return c.Is(dialect.Serial) && place(c.Name) < 0 })
	if w.Table.SelfReferencing || w.Mode == dialect.Call || numbered && w.Mode != dialect.Update {
		return fileOrder
	}
	var o order
	names := w.Keys()
	for _, index := range w.Table.Unique {
		if w.Mode == dialect.Insert && index.Inexact == "" && !slices.ContainsFunc(index.Columns, func(name string) bool { return place(name) < 0 }) || index.Is(names) {
			names, o.unique = index.Columns, w.Mode == dialect.Insert
			break
		}
	}
	for _, name := range names {
		o.columns = append(o.columns, place(name))
	}
	if w.Mode == dialect.Insert { // a duplicate is refused, whoever writes it
		return o
	}
	return o.without(w.Columns, dialect.Unknown)
}

// without drops the columns of an equality.
func (o order) without(columns []dialect.Column, equality dialect.Equality) order {
	return order{columns: slices.DeleteFunc(slices.Clone(o.columns), func(i int) bool { return columns[i].Equality == equality })}
}

// appendSortKey appends the key of a field. It reports false if the field might equal one whose key differs.
func appendSortKey(key []byte, c *dialect.Column, field []byte) ([]byte, bool) {
	if rowfile.IsNull(field) {
		return append(key, 0), true
	}
	switch c.Kind {
	case value.Int, value.Bool:
		n, ok := value.Integer.ParseNumber(field)
		if !ok { // one of the few beyond 63 bits
			if n = math.MaxInt64; field[0] == '-' {
				n = math.MinInt64
			}
		}
		return appendCompact(key, n), true
	case value.Decimal, value.Float:
		f, _ := strconv.ParseFloat(string(field), 64)
		return appendCompact(key, value.FromFloat(f)), true
	case value.Date, value.Timestamp:
		var digits int64
		whole := min(len(field), len(value.TimestampLayout))
		for _, c := range field[:whole] {
			if c-'0' <= 9 {
				digits = digits*10 + int64(c-'0')
			}
		}
		if key = appendCompact(key, digits); c.Scale == 0 {
			return key, true
		}
		field = field[whole:]
	case value.Binary: // a column of fixed width pads it
		field = bytes.TrimRight(field, "0")
	}
	return appendTextKey(key, field, c.Equality != dialect.Exact)
}

// maxTextKey is enough of a text to place it.
const maxTextKey = 1 << 10

func appendTextKey(key, text []byte, fold bool) (_ []byte, sure bool) {
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	start := len(key) + 1
	key, sure = append(append(key, 1), text[:min(len(text), maxTextKey)]...), true
	for i := start; fold && i < len(key); i++ {
		if c := key[i]; c-'A' < 26 {
			key[i] = c | 0x20
		} else if c-' ' >= 0x7F-' ' || c == '\\' && (i+1 == len(key) || key[i+1] != '\\') {
			sure = false
		} else if c == '\\' {
			i++
		}
	}
	return append(key, 0), sure
}

// appendCompact appends as few bytes as sort as n does, the first of which is never 0.
func appendCompact(key []byte, n int64) []byte {
	size := (bits.Len64(uint64(n^n>>63)) + 7) / 8
	first := 0x80 + size
	if n < 0 {
		first = 0x7F - size
	}
	key = binary.BigEndian.AppendUint64(append(key, byte(first)), uint64(n)<<(64-8*size))
	return key[:len(key)-8+size]
}

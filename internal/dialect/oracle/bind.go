package oracle

import (
	"strconv"
	"strings"

	ora "github.com/sijms/go-ora/v2"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// Every value travels as text or bytes, which the statement converts. The driver's own numbers and times lose digits
// and shift, and it takes an array's type from its last elements, so each array has one Go type, and NULL is empty.

// maxInline returns the length of a column's longest value that no server takes for a LONG.
func maxInline(c *dialect.Column) int {
	if c.Kind == value.Binary || c.Is(dialect.InUTF16) {
		return maxVarchar / 2
	}
	return maxVarchar
}

func isLOB(c *dialect.Column) bool { return strings.HasSuffix(c.Declared, "LOB") }

// conversion returns the expression for a column's value, given the number of its argument.
func conversion(c *dialect.Column, n int) string {
	switch mark, base := ":"+strconv.Itoa(n), c.Base(); {
	case base == "NUMBER" || base == "FLOAT":
		return "TO_NUMBER(" + mark + ")"
	case base == "DATE":
		return "TO_DATE(" + mark + ", " + dateFormat + ")"
	case c.Is(dialect.Zoned):
		return "TO_TIMESTAMP_TZ(" + mark + ", " + zonedFormat + ")"
	case base == "TIMESTAMP":
		return "TO_TIMESTAMP(" + mark + ", " + timestampFormat + ")"
	case isLOB(c) || c.Kind == value.Float || c.Kind == value.Bool:
		return "TO_" + base + "(" + mark + ")"
	default:
		return mark
	}
}

// An array holds one column of some rows.
type array struct {
	column *dialect.Column
	// Element i ends at ends[i] in data.
	data []byte
	ends []int
}

func (a *array) add(field []byte) {
	switch c := a.column; {
	case rowfile.IsNull(field):
	case c.Kind == value.Binary:
		a.data = append(a.data, rowfile.DecodeHex(field)...)
	case c.Kind == value.Timestamp || c.Kind == value.Date:
		a.data = appendTime(a.data, c, field)
	case c.Kind == value.Float && field[len(field)-1] == 'y':
		a.data = append(a.data, strings.Replace(string(field), "Infinity", "INF", 1)...)
	default:
		a.data = rowfile.AppendUnescaped(a.data, field)
	}
	a.ends = append(a.ends, len(a.data))
}

// appendTime spells out every part of a column's format. A job's times have no offset, and are UTC.
func appendTime(dst []byte, c *dialect.Column, text []byte) []byte {
	whole, offset := "0000-00-00 00:00:00.0", []byte("+00:00")
	if c.Declared == "DATE" {
		whole = whole[:len(value.TimestampLayout)]
	}
	if i := len(text) - len(offset); i >= len(value.TimestampLayout) && (text[i] == '+' || text[i] == '-') {
		text, offset = text[:i], text[i:]
	}
	if dst = append(append(dst, text...), whole[min(len(text), len(whole)):]...); c.Is(dialect.Zoned) {
		dst = append(append(dst, ' '), offset...)
	}
	return dst
}

// bind returns elements of an array as a slice, or the first of them alone.
func bind[T any](a *array, from, to int, scalar bool, element func(text string) T) any {
	start := a.start(from)
	all, list := string(a.data[start:a.start(to)]), make([]T, 0, to-from)
	for i := from; i < to; i++ {
		list = append(list, element(all[a.start(i)-start:a.ends[i]-start]))
	}
	if scalar {
		return list[0]
	}
	return list
}

// argument binds some elements. One that is long must be alone, and for a LOB takes round trips of its own.
func (a *array) argument(from, to int, scalar bool) any {
	c := a.column
	large := a.long(from) && (isLOB(c) || c.Kind == value.Other || c.Kind == value.JSON)
	switch national := c.Is(dialect.InUTF16); {
	case c.Kind == value.Binary && large:
		return bind(a, from, to, scalar, func(text string) ora.Blob { return ora.Blob{Data: []byte(text), Valid: true} })
	case c.Kind == value.Binary:
		return bind(a, from, to, scalar, func(text string) []byte { return []byte(text) })
	case large && national:
		return bind(a, from, to, scalar, func(text string) ora.NClob { return ora.NClob{String: text, Valid: true} })
	case large:
		return bind(a, from, to, scalar, func(text string) ora.Clob { return ora.Clob{String: text, Valid: true} })
	case national:
		return bind(a, from, to, scalar, func(text string) ora.NVarChar { return ora.NVarChar(text) })
	}
	return bind(a, from, to, scalar, func(text string) string { return text })
}

func (a *array) start(i int) int {
	if i == 0 {
		return 0
	}
	return a.ends[i-1]
}

func (a *array) long(i int) bool { return a.ends[i]-a.start(i) > maxInline(a.column) }

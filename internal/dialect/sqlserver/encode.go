package sqlserver

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"logmill/internal/dialect"
	"logmill/internal/rowfile"
	"logmill/internal/value"
)

// stagedType returns the type that a column's values travel as. Where it is not the column's own,
// the driver would wrap, clamp or garble them, or panic, and so the server converts them instead.
func stagedType(c dialect.Column, ascii bool) string {
	switch base := c.Base(); {
	case base == "money" || base == "smallmoney":
		return "decimal(19,4)"
	case base == "datetime" || base == "smalldatetime":
		return "datetime2(7)"
	case base == "image":
		return "varbinary(max)"
	case base == "sql_variant":
		return nvarchar(maxUnits)
	case base == "text" || base == "ntext" || c.Kind == value.Other || c.Kind == value.JSON:
		return nvarchar(0)
	case (base == "char" || base == "varchar") && !ascii:
		return nvarchar(c.Width)
	}
	return c.Declared
}

// An encoder turns a field that is not NULL into the one Go type that the driver sends unchanged.
// The driver checks no range and no length, so it does.
type encoder func(field []byte) (any, error)

func encoderFor(c dialect.Column) encoder {
	outOfRange := fmt.Errorf("it is out of the range of %s", c.Declared)
	switch c.Kind {
	case value.Int:
		bits := integerBits[c.Declared]
		least, most := int64(-1)<<(bits-1), ^(int64(-1) << (bits - 1))
		if c.Is(dialect.Unsigned) {
			least, most = 0, 2*most+1
		}
		return func(field []byte) (any, error) {
			n, err := strconv.ParseInt(string(field), 10, 64)
			if err != nil || n < least || n > most {
				return nil, outOfRange
			}
			return n, nil
		}
	case value.Decimal: // as text, because the driver takes an integer to be scaled already
		return func(field []byte) (any, error) {
			whole, _, _ := bytes.Cut(bytes.TrimLeft(field, "-0"), []byte("."))
			if len(whole) > c.Width-c.Scale {
				return nil, outOfRange
			}
			return string(field), nil
		}
	case value.Bool:
		return func(field []byte) (any, error) { return field[0] == '1', nil }
	case value.Float:
		return func(field []byte) (any, error) { return strconv.ParseFloat(string(field), c.Bits) }
	case value.Date, value.Timestamp, value.Clock:
		return encodeTime
	case value.UUID:
		return func(field []byte) (any, error) {
			var id mssql.UniqueIdentifier
			err := id.Scan(string(field))
			return id, err
		}
	case value.Binary:
		return func(field []byte) (any, error) {
			data := rowfile.DecodeHex(field)
			if c.Width > 0 && len(data) > c.Width {
				return nil, outOfRange
			}
			return data, nil
		}
	}
	if c.Declared == "sql_variant" {
		c.Width, c.Traits = maxUnits, dialect.InUTF16
	}
	var text []byte
	return func(field []byte) (any, error) {
		text = rowfile.AppendUnescaped(text[:0], field)
		return string(text), c.CheckText(text)
	}
}

// remembering spares the work, and the garbage, for a field that repeats the row before's, as sorted keys do.
func (encode encoder) remembering() encoder {
	var last []byte
	var encoded any
	return func(field []byte) (_ any, err error) {
		if encoded == nil || !bytes.Equal(field, last) {
			if encoded, err = encode(field); err != nil {
				encoded = nil
			}
			last = append(last[:0], field...)
		}
		return encoded, err
	}
}

func encodeTime(field []byte) (any, error) {
	layout := value.TimestampLayout
	switch {
	case field[2] == ':':
		at, err := time.Parse(time.TimeOnly, string(field))
		return at.AddDate(1900, 0, 0), err
	case len(field) == len(value.DateLayout):
		layout = value.DateLayout
	case bytes.ContainsAny(field[len(layout):], "+-"):
		layout += "-07:00"
	}
	at, err := time.Parse(layout, string(field))
	const maxOffset = 14 * 60 * 60
	if _, offset := at.Zone(); offset > maxOffset || offset < -maxOffset || at.UTC().Year() < 1 || at.UTC().Year() > 9999 {
		return nil, errors.New("it is out of the range of datetimeoffset")
	}
	return at, err
}

// encode appends the values of a row.
func (w *writer) encode(values []any, row []byte) ([]any, error) {
	for i, encoder := range w.encoders {
		var field []byte
		var encoded any
		var err error
		if field, row = rowfile.CutField(row); !rowfile.IsNull(field) {
			encoded, err = encoder(field)
		} else if !w.columns[i].Nullable { // the driver would send no bytes at all
			err = errors.New("it cannot be NULL")
		}
		if err != nil {
			return nil, &dialect.ClassedError{Class: dialect.BadRow, Err: fmt.Errorf("column %s, value %.80q: %w", w.columns[i].Name, field, err)}
		}
		values = append(values, encoded)
	}
	return values, nil
}

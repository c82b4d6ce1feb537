package oracle

import (
	"fmt"
	"strings"
	"sync"

	"github.com/sijms/go-ora/v2/converters"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

// A declaration is what the catalogue says of a type, beside its name. A procedure's arguments have no sizes.
type declaration struct {
	bytes, characters int
	// unit is C where a width counts characters.
	unit string
	// scale is -1 if there is none.
	precision, scale int
	charset          int
	collation        string
}

// apply reads the name in Declared, and adds the sizes to it.
func (d declaration) apply(c *dialect.Column) {
	switch base := c.Base(); base {
	case "NUMBER":
		if c.Kind = value.Decimal; d.scale >= 0 {
			const mostDigits = 38
			c.Width, c.Scale = max(d.precision, d.scale), d.scale
			if d.precision == 0 {
				c.Width = mostDigits
			}
			c.Declared = fmt.Sprintf("NUMBER(%d,%d)", c.Width, c.Scale)
		} else if c.Traits |= dialect.AnyScale; d.precision > 0 { // it rounds to tens, or further
			c.Kind, c.Equality = value.Other, dialect.Unknown
		}
	case "FLOAT":
		c.Kind, c.Bits, c.Equality = value.Float, 64, dialect.Unknown
	case "BINARY_FLOAT":
		c.Kind, c.Bits, c.Traits = value.Float, 32, c.Traits|dialect.NonFinite
	case "BINARY_DOUBLE":
		c.Kind, c.Bits, c.Traits = value.Float, 64, c.Traits|dialect.NonFinite
	case "DATE":
		c.Kind, c.Traits = value.Timestamp, c.Traits|dialect.CutsFraction
	case "TIMESTAMP":
		if c.Kind, c.Scale = value.Timestamp, d.scale; d.scale < 0 {
			c.Scale = 9
		}
		if c.Mark(dialect.Zoned, strings.HasSuffix(c.Declared, "ZONE")); strings.HasSuffix(c.Declared, "WITH TIME ZONE") {
			c.Traits, c.Equality = c.Traits|dialect.KeepsOffset, dialect.Unknown
		}
	case "CHAR", "VARCHAR2", "NCHAR", "NVARCHAR2", "CLOB", "NCLOB", "LONG":
		if c.Declared == "LONG RAW" {
			c.Kind = value.Binary
		} else {
			d.applyText(c, base[0] == 'N')
		}
	case "RAW":
		if c.Kind, c.Width = value.Binary, d.bytes; d.bytes > 0 {
			c.Declared = fmt.Sprintf("RAW(%d)", d.bytes)
		}
	case "BLOB":
		c.Kind = value.Binary
	case "BOOLEAN":
		c.Kind = value.Bool
	case "JSON":
		c.Kind, c.Equality = value.JSON, dialect.Unknown
	default:
		c.Kind, c.Equality = value.Other, dialect.Unknown
	}
}

// al32utf8 is the one character set of a database that holds every character as it is sent.
const al32utf8 = 873

func (d declaration) applyText(c *dialect.Column, national bool) {
	c.Kind, c.Width = value.Text, d.characters
	c.Mark(dialect.InUTF16, national)
	c.Mark(dialect.InBytes, d.unit == "B")
	if unit := map[string]string{"B": " BYTE", "C": " CHAR"}[d.unit]; d.characters > 0 && national {
		c.Declared += fmt.Sprintf("(%d)", d.characters)
	} else if d.characters > 0 {
		c.Declared += fmt.Sprintf("(%d%s)", d.characters, unit)
	}
	if d.collation != "-" && d.collation != "USING_NLS_COMP" && d.collation != "BINARY" {
		c.Equality, c.Inexact = dialect.Unknown, fmt.Sprintf("its collation, %s, takes some different texts for one", d.collation)
	}
	if !national && d.charset != al32utf8 {
		c.Charset = charset(d.charset, c.Is(dialect.InBytes))
		c.Inexact = "the database's character set cannot hold every character, and only NVARCHAR2 or a database in AL32UTF8 can"
	}
}

// charset asks the driver's own converter, which would put a question mark for what the set lacks.
func charset(id int, inBytes bool) dialect.Charset {
	const cesu8 = 871 // to which the driver sends UTF-8, which differs beyond U+FFFF
	converter := sync.OnceValue(func() converters.IStringConverter { return converters.NewStringConverter(id) })
	return func(text []byte) (size int, ok bool) {
		if converter() == nil || id == cesu8 && strings.ContainsFunc(string(text), func(r rune) bool { return r > 0xFFFF }) {
			return 0, false
		}
		encoded := converter().Encode(string(text))
		if size = len(encoded); !inBytes {
			size = len([]rune(string(text)))
		}
		return size, converter().Decode(encoded) == string(text)
	}
}

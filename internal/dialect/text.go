package dialect

import (
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"logmill/internal/value"
)

// A Charset returns how much of a column's Width a text takes, or false if it lacks one of the characters.
// It is not asked about ASCII.
type Charset func(text []byte) (size int, ok bool)

// CheckText says why the column would cut or change a text, which must be valid UTF-8.
func (c *Column) CheckText(text []byte) error {
	size, units := len(text), "characters"
	if c.Is(InBytes) {
		units = "bytes"
	}
	switch {
	case c.Charset != nil && !value.IsASCII(text):
		var ok bool
		if size, ok = c.Charset(text); !ok {
			return errors.New("it has a character that the column's character set lacks: give the column a Unicode type, such as NVARCHAR")
		}
	case c.Width == 0 || size <= c.Width || c.Is(InBytes):
	case c.Is(InUTF16):
		size, units = 0, "UTF-16 units"
		for _, r := range string(text) {
			size += utf16.RuneLen(r)
		}
	default:
		size = utf8.RuneCount(text)
	}
	if c.Width > 0 && size > c.Width {
		return fmt.Errorf("it has %d %s, and the column holds %d: widen it", size, units, c.Width)
	}
	return nil
}

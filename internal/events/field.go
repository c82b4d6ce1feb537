package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"logmill/internal/logformat"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

// A Field is one that a job declares.
type Field struct {
	Name string
	Type value.Type
	// Layout, if set, is the one spelling of a time.
	Layout string
}

var (
	typeSyntax = regexp.MustCompile(`^(\w+)\s*(?:\((.*)\))?$`)
	sizes      = regexp.MustCompile(`^\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?$`)
	types      = map[string]value.Type{
		"text": {}, "int": value.Integer, "float": value.Double, "bool": value.Boolean, "decimal": {Kind: value.Decimal},
		"time": {Kind: value.Timestamp, Scale: 6}, "date": {Kind: value.Date},
	}
	synonyms = map[string]string{"string": "text", "integer": "int", "long": "int", "bigint": "int", "double": "float", "boolean": "bool", "timestamp": "time"}
)

// Declare reads a type, as a job spells it.
func Declare(name, spelt string) (f Field, err error) {
	m := typeSyntax.FindStringSubmatch(strings.TrimSpace(spelt))
	if m == nil {
		return f, fmt.Errorf("%q is no type: write one such as text, int or decimal(12,2); inside { }, put that in quotes", spelt)
	}
	typ, ok := types[cmp.Or(synonyms[m[1]], m[1])]
	switch f = (Field{Name: name, Type: typ}); {
	case !ok:
		err = fmt.Errorf("unknown type %q: %s", m[1], suggest.Among(m[1], slices.Sorted(maps.Keys(types))))
	case typ.Kind == value.Decimal:
		if size := sizes.FindStringSubmatch(m[2]); size != nil {
			f.Type.Width, _ = strconv.Atoi(size[1])
			f.Type.Scale, _ = strconv.Atoi(size[2])
		}
		if f.Type.Width < max(1, f.Type.Scale) || f.Type.Width >= value.MaxDigits {
			err = errors.New("a decimal has up to 18 digits, some of them after its point: write decimal(12,2)")
		}
	case m[2] == "":
	case typ.Kind == value.Timestamp || typ.Kind == value.Date:
		f.Layout, err = logformat.TimeLayout(m[2])
	default:
		err = fmt.Errorf("%s takes no size: write just %[1]s", m[1])
	}
	return f, err
}

// A converter puts one field's text into a Record.
type converter struct {
	Field
	slot   int
	record *value.Record
	times  timeReader
}

func (c *converter) clear() { c.record.Text[c.slot], c.record.Number[c.slot] = nil, value.Missing }

func (c *converter) set(text []byte) (err error) {
	if c.Type.Kind == value.Text {
		if len(text) == 1 && text[0] == '-' {
			text = nil
		}
		c.record.Text[c.slot] = text
		return nil
	}
	if len(text) > 0 && (text[0] <= ' ' || text[len(text)-1] <= ' ') {
		text = bytes.TrimSpace(text)
	}
	n := int64(value.Missing)
	switch string(text) {
	case "", "-", "null", "NULL", `\N`:
	default:
		if n, err = c.number(text); err != nil {
			return fmt.Errorf("%s is %.60q: %w", c.Name, text, err)
		}
	}
	c.record.Number[c.slot] = n
	return nil
}

func (c *converter) number(text []byte) (int64, error) {
	switch c.Type.Kind {
	case value.Timestamp:
		return c.times.read(text)
	case value.Date:
		return c.times.readDate(text)
	case value.Float:
		return readFloat(text)
	case value.Bool:
		return value.ParseBool(text)
	}
	n, err := readExact(text, c.Type.Scale)
	if err == nil && c.Type.Kind == value.Decimal && max(n, -n) >= value.Pow10(c.Type.Width) {
		err = fmt.Errorf("it has more than the %d digits of its type", c.Type.Width)
	}
	return n, err
}

var errNotNumber = errors.New("it is not a number: write digits, with a point and no other separator")

// scanPlain reads a short number with no exponent, as its digits and how many of them follow the point.
func scanPlain(text []byte) (digits int64, places int, ok bool) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	point := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c != '.' || point >= 0:
			return 0, 0, false
		default:
			point, places = i, len(text)-i-1
		}
	}
	if negative {
		digits = -digits
	}
	return digits, places, len(text) <= 15 && len(text) > min(point+1, 1)
}

func readFloat(text []byte) (int64, error) {
	if digits, places, ok := scanPlain(text); ok { // both are exact, so their quotient is the nearest float
		return value.FromFloat(float64(digits) / math.Pow10(places)), nil
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, errNotNumber
	}
	return value.FromFloat(f), nil
}

// A long exponent would take long to work out.
var anyNumber = regexp.MustCompile(`^[-+]?(\d{1,60}\.?\d{0,60}|\.\d{1,60})([eE][-+]?\d{1,2})?$`)

// readExact returns a number times 10^scale, and rounds nothing.
func readExact(text []byte, scale int) (int64, error) {
	if digits, places, ok := scanPlain(text); ok && places <= scale && len(text)+scale-places < value.MaxDigits {
		return digits * value.Pow10(scale-places), nil
	}
	if n, ok := value.Integer.ParseNumber(text); ok && scale == 0 {
		return n, nil
	}
	if !anyNumber.Match(text) {
		return 0, errNotNumber
	}
	n, _ := new(big.Rat).SetString(string(text))
	switch n.Mul(n, big.NewRat(value.Pow10(scale), 1)); {
	case !n.IsInt():
		return 0, fmt.Errorf("it has more than the %d decimal places of its type", scale)
	case !n.Num().IsInt64() || n.Num().Int64() == value.Missing:
		return 0, errors.New("it does not fit in 64 bits")
	}
	return n.Num().Int64(), nil
}

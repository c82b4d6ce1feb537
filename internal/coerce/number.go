package coerce

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"logmill/internal/dialect"
	"logmill/internal/value"
)

var (
	errNotInteger = errors.New("it is not a whole number")
	errNotNumber  = errors.New("it is not a number: write digits, with a point and no separators")
)

func outOfRange(c *dialect.Column) error {
	return fmt.Errorf("it is out of the range of %s", c.Declared)
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func digitsLen(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

func appendInt(dst []byte, c *dialect.Column, text []byte) ([]byte, error) {
	digits, negative := cutSign(text)
	if len(digits) == 0 || digitsLen(digits) < len(digits) {
		if c.Is(dialect.Flag) {
			return appendBool(dst, text)
		}
		return nil, errNotInteger
	}
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	small, length := value.ScanDigits(digits)
	n := uint64(small)
	if length == 0 {
		var err error
		if n, err = strconv.ParseUint(string(digits), 10, 64); err != nil {
			return nil, outOfRange(c)
		}
	}
	limit := uint64(math.MaxUint64) >> (64 - c.Bits)
	switch unsigned := c.Is(dialect.Unsigned); {
	case unsigned && negative:
		limit = 0
	case negative:
		limit = limit/2 + 1
	case !unsigned:
		limit /= 2
	}
	if n > limit {
		return nil, outOfRange(c)
	}
	if negative && n > 0 {
		dst = append(dst, '-')
	}
	return append(dst, digits...), nil
}

// maxExponent is beyond any column's range, and keeps a short text from becoming a huge one.
const maxExponent = 1 << 17

// splitDecimal returns the digits on each side of the point, with any exponent applied.
func splitDecimal(text []byte) (whole, fraction []byte, ok bool) {
	whole, text = text[:digitsLen(text)], text[digitsLen(text):]
	if len(text) > 0 && text[0] == '.' {
		n := 1 + digitsLen(text[1:])
		fraction, text = text[1:n], text[n:]
	}
	if len(whole)+len(fraction) == 0 || len(text) == 0 {
		return whole, fraction, len(whole)+len(fraction) > 0
	}
	exponent, err := strconv.Atoi(string(text[1:]))
	if text[0]|0x20 != 'e' || err != nil || exponent > maxExponent || exponent < -maxExponent {
		return nil, nil, false
	}
	point, zeros := len(whole)+exponent, func(n int) []byte { return bytes.Repeat([]byte("0"), max(0, n)) }
	all := bytes.Join([][]byte{zeros(-point), whole, fraction, zeros(point - len(whole) - len(fraction))}, nil)
	return all[:max(0, point)], all[max(0, point):], true
}

// appendDecimal rounds half away from zero to the column's scale, as the databases do.
func appendDecimal(dst []byte, c *dialect.Column, text []byte) ([]byte, error) {
	digits, negative := cutSign(text)
	whole, fraction, ok := splitDecimal(digits)
	if !ok {
		if string(text) == "NaN" && c.Is(dialect.NonFinite) {
			return append(dst, text...), nil
		}
		return nil, errNotNumber
	}
	roundUp := false
	if !c.Is(dialect.AnyScale) && len(fraction) > c.Scale {
		fraction, roundUp = fraction[:c.Scale], fraction[c.Scale] >= '5'
	}
	// Room for a sign, and for a digit that rounding may carry into.
	start := len(dst)
	dst = append(append(dst, "-0"...), whole...)
	point := len(dst)
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	for i := len(dst) - 1; roundUp; i-- {
		if dst[i] == '9' {
			dst[i] = '0'
		} else if dst[i] != '.' {
			dst[i], roundUp = dst[i]+1, false
		}
	}
	first := start + 1
	for first < point-1 && dst[first] == '0' {
		first++
	}
	negative = negative && bytes.ContainsAny(dst[first:], "123456789")
	if c.Width > 0 && dst[first] != '0' && point-first > c.Width-c.Scale || negative && c.Is(dialect.Unsigned) {
		return nil, outOfRange(c)
	}
	to := start
	if negative {
		to++
	}
	dst = append(dst[:to], dst[first:]...)
	if c.Is(dialect.Floating) && !survivesFloating(dst[start:]) {
		return nil, errors.New("the database would keep it as floating point, and lose digits: make the column TEXT")
	}
	return dst, nil
}

// survivesFloating reports whether a decimal is an int64, or comes back the same from a float64.
func survivesFloating(text []byte) bool {
	if _, ok := value.Integer.ParseNumber(text); ok || len(text) <= 15 {
		return true
	}
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return err == nil && strconv.FormatFloat(f, 'f', -1, 64) == string(text)
}

// appendFloat reads what Java does, which includes a last letter that gives the precision.
func appendFloat(dst []byte, c *dialect.Column, text []byte) ([]byte, error) {
	if n := len(text) - 1; n > 0 && (text[n]|0x20 == 'f' || text[n]|0x20 == 'd') && text[n-1] <= '9' {
		text = text[:n]
	}
	f, err := strconv.ParseFloat(string(text), c.Bits)
	switch {
	case errors.Is(err, strconv.ErrRange) || f < 0 && c.Is(dialect.Unsigned):
		return nil, outOfRange(c)
	case err != nil || bytes.IndexByte(text, '_') >= 0:
		return nil, errNotNumber
	case !math.IsNaN(f) && !math.IsInf(f, 0):
		// All of a float32's digits, since some databases read it as a float64 first.
		return strconv.AppendFloat(dst, f, 'g', -1, 64), nil
	case !c.Is(dialect.NonFinite):
		return nil, errors.New("the database stores only finite numbers")
	case math.IsNaN(f):
		return append(dst, "NaN"...), nil
	case f < 0:
		dst = append(dst, '-')
	}
	return append(dst, "Infinity"...), nil
}

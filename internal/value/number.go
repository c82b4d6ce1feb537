package value

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// Layouts of times in output files and databases.
const (
	DateLayout      = time.DateOnly
	TimestampLayout = time.DateTime
)

// SecondsPerDay is the length of a UTC day.
const SecondsPerDay = 24 * 60 * 60

// Pow10 returns 10 to the n, for n up to 18.
func Pow10(n int) int64 { return int64(math.Pow10(n)) }

// AppendNumber appends the text of n, a present value of a type other than Text.
func (t Type) AppendNumber(dst []byte, n int64) []byte {
	switch t.Kind {
	case Decimal:
		magnitude, unit := uint64(n), uint64(Pow10(t.Scale))
		if n < 0 {
			dst, magnitude = append(dst, '-'), -magnitude
		}
		return appendFraction(strconv.AppendUint(dst, magnitude/unit, 10), magnitude%unit, t.Scale)
	case Timestamp:
		at := time.UnixMicro(n).UTC()
		return appendFraction(at.AppendFormat(dst, TimestampLayout), uint64(int64(at.Nanosecond())/Pow10(9-t.Scale)), t.Scale)
	case Date:
		return time.Unix(n*SecondsPerDay, 0).UTC().AppendFormat(dst, DateLayout)
	default:
		return strconv.AppendInt(dst, n, 10)
	}
}

func appendFraction(dst []byte, fraction uint64, digits int) []byte {
	if digits == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, uint64(Pow10(digits))+fraction, 10) // the leading 1 keeps the zeros
	dst[point] = '.'
	return dst
}

// ParseNumber reads what AppendNumber wrote.
func (t Type) ParseNumber(text []byte) (n int64, ok bool) {
	switch t.Kind {
	case Timestamp:
		at, err := time.Parse(TimestampLayout, string(text))
		return at.UnixMicro(), err == nil
	case Date:
		at, err := time.Parse(DateLayout, string(text))
		return at.Unix() / SecondsPerDay, err == nil
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	n, length := ScanDigits(digits)
	if t.Kind == Decimal {
		n, length = ScanDecimal(digits, t.Scale)
	}
	if negative {
		n = -n
	}
	return n, length > 0 && length == len(digits)
}

// ScanDigits reads the digits that text starts with. Their length is 0 if there are none or they overflow.
func ScanDigits(text []byte) (n int64, length int) {
	var u uint64
	for length < len(text) && text[length]-'0' <= 9 {
		u = u*10 + uint64(text[length]-'0')
		length++
	}
	if length > MaxDigits || u > math.MaxInt64 {
		return 0, 0
	}
	return int64(u), length
}

// ScanDecimal is ScanDigits for a number that may have a fraction. It returns the number times 10^scale, cut.
func ScanDecimal(text []byte, scale int) (n int64, length int) {
	n, length = ScanDigits(text)
	unit := Pow10(scale)
	if length == 0 || n > math.MaxInt64/unit {
		return 0, 0
	}
	n *= unit
	if length+1 < len(text) && text[length] == '.' && text[length+1]-'0' <= 9 {
		for length++; length < len(text) && text[length]-'0' <= 9; length++ {
			unit /= 10
			n += int64(text[length]-'0') * unit
		}
	}
	if n < 0 {
		return 0, 0
	}
	return n, length
}

package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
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

// MicrosPerMinute is the length of a minute, as a Timestamp counts.
const MicrosPerMinute = int64(time.Minute / time.Microsecond)

// Pow10 returns 10 to the n, for n up to 18.
func Pow10(n int) int64 { return powers[n] }

var powers = [MaxDigits]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// AppendNumber appends the text of n, a present value of a type other than Text.
func (t Type) AppendNumber(dst []byte, n int64) []byte {
	switch t.Kind {
	case Decimal:
		magnitude, unit := uint64(n), uint64(Pow10(t.Scale))
		if n < 0 {
			dst, magnitude = append(dst, '-'), -magnitude
		}
		return AppendFraction(strconv.AppendUint(dst, magnitude/unit, 10), magnitude%unit, t.Scale)
	case Timestamp:
		at := time.UnixMicro(n).UTC()
		return AppendFraction(at.AppendFormat(dst, TimestampLayout), uint64(int64(at.Nanosecond())/Pow10(9-t.Scale)), t.Scale)
	case Date:
		return time.Unix(n*SecondsPerDay, 0).UTC().AppendFormat(dst, DateLayout)
	case Float:
		if f := math.Abs(ToFloat(n)); f != 0 && (f < 1e-6 || f >= 1e15) {
			return strconv.AppendFloat(dst, ToFloat(n), 'e', -1, 64)
		}
		return strconv.AppendFloat(dst, ToFloat(n), 'f', -1, 64)
	default:
		return strconv.AppendInt(dst, n, 10)
	}
}

// AppendValue is AppendNumber for what is no key. It gives a time a fraction only if it has one.
func (t Type) AppendValue(dst []byte, n int64) []byte {
	if t.Kind == Timestamp && n%1e6 == 0 {
		t.Scale = 0
	}
	return t.AppendNumber(dst, n)
}

// FromFloat returns a number that compares, and is negated, as f is. It is Missing if f is not finite.
func FromFloat(f float64) int64 {
	n := int64(math.Float64bits(math.Abs(f)))
	switch {
	case n >= 0x7FF<<52:
		return Missing
	case f < 0:
		return -n
	}
	return n
}

// ToFloat undoes FromFloat.
func ToFloat(n int64) float64 {
	if n < 0 {
		return -math.Float64frombits(uint64(-n))
	}
	return math.Float64frombits(uint64(n))
}

// Float64 returns a present number of the type as a float.
func (t Type) Float64(n int64) float64 {
	if t.Kind == Float {
		return ToFloat(n)
	}
	return float64(n) / math.Pow10(t.Scale)
}

// AppendFraction appends a point and some digits, unless there are none.
func AppendFraction(dst []byte, fraction uint64, digits int) []byte {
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
	if len(text) >= 8 { // most numbers are shorter, and take no branch on their length this way
		word := binary.LittleEndian.Uint64(text) ^ 0x3030303030303030
		if others := (word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0; others != 0 {
			length = bits.TrailingZeros64(others) / 8
			word <<= 64 - 8*length
			word = (word*10 + word>>8) & 0x00FF00FF00FF00FF
			word = (word*100 + word>>16) & 0x0000FFFF0000FFFF
			return int64(uint32(word*10000 + word>>32)), length
		}
	}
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

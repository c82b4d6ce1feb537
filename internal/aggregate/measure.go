package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/zeebo/xxh3"

	"logmill/internal/value"
)

// A Function is what a measure computes.
type Function string

// The functions, as jobs name them.
const (
	Count      Function = "count"
	Total      Function = "sum"
	Least      Function = "min"
	Greatest   Function = "max"
	Average    Function = "avg"
	Distinct   Function = "distinct"
	Percentile Function = "percentile"
)

// A Measure is a Function of values of one type.
type Measure struct {
	Function Function
	Of       value.Type
	// Percent is that of a Percentile.
	Percent float64
}

// Floats are added as two integers, their whole parts and their billionths, so that the order makes no difference.
const (
	floatScale = 9
	billion    = 1_000_000_000
)

// SplitFloat returns those two. It reports false if f is too large.
func SplitFloat(f float64) (whole, billionths int64, ok bool) {
	w, fraction := math.Modf(f)
	return int64(w), int64(math.Round(fraction * billion)), math.Abs(w) < 1<<63
}

// HashText returns what a Set takes for a value. Stored sketches depend on it.
func HashText(text []byte) int64 { return max(int64(xxh3.Hash(text)), value.Missing+1) }

// HashNumber is HashText for any other type.
func HashNumber(n int64) int64 {
	var data [8]byte
	binary.LittleEndian.PutUint64(data[:], uint64(n))
	return HashText(data[:])
}

// Ops lists the Measure's states. A sum takes one or, for floats, two; an average takes those and then a count.
func (m Measure) Ops() []Op {
	switch m.Function {
	case Least:
		return []Op{Min}
	case Greatest:
		return []Op{Max}
	case Distinct:
		return []Op{Set}
	case Percentile:
		return []Op{Histogram}
	}
	ops := []Op{Sum}
	if m.Function != Count && m.Of.Kind == value.Float {
		ops = append(ops, Sum)
	}
	if m.Function == Average {
		ops = append(ops, Sum)
	}
	return ops
}

// Stateful reports whether merging two of its values takes their states.
func (m Measure) Stateful() bool {
	return m.Function == Average || m.Function == Distinct || m.Function == Percentile
}

// Result returns the type of its values.
func (m Measure) Result() value.Type {
	switch {
	case m.Function == Least || m.Function == Greatest:
		return m.Of
	case m.Function == Average || m.Function == Percentile:
		return value.Double
	case m.Function == Total && m.Of.Kind == value.Float:
		return value.Type{Kind: value.Decimal, Width: value.MaxDigits + 1 + floatScale, Scale: floatScale}
	case m.Function == Total && m.Of.Kind == value.Decimal:
		return value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: m.Of.Scale}
	}
	return value.Integer
}

// AppendValue appends the text of the value that the states stand for, or null if there is none.
func (m *Measure) AppendValue(dst []byte, states []State, null string) []byte {
	n, typ := states[0].Number, m.Of
	switch m.Function {
	case Count:
		return strconv.AppendInt(dst, n, 10)
	case Total:
		if typ.Kind == value.Float {
			return appendFloatSum(dst, n, states[1].Number)
		}
	case Distinct:
		return strconv.AppendInt(dst, states[0].Sketch.(*set).size(), 10)
	case Percentile:
		n, typ = states[0].Sketch.(*histogram).percentile(m.Percent), value.Double
	case Average:
		sum := typ.Float64(n)
		if typ.Kind == value.Float {
			sum = float64(n) + float64(states[1].Number)/billion
		}
		n, typ = value.FromFloat(sum/float64(states[len(states)-1].Number)), value.Double
	}
	if n == value.Missing {
		return append(dst, null...)
	}
	return typ.AppendValue(dst, n)
}

func appendFloatSum(dst []byte, whole, billionths int64) []byte {
	if sum := whole*billion + billionths; max(whole, -whole) < billion && max(billionths, -billionths) < billion*billion {
		return value.Type{Kind: value.Decimal, Scale: floatScale}.AppendNumber(dst, sum)
	}
	sum := new(big.Rat).Add(big.NewRat(whole, 1), big.NewRat(billionths, billion))
	return append(dst, sum.FloatString(floatScale)...)
}

package expr

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

// maxScale leaves a decimal seven digits before its point.
const maxScale = 12

func decimal(scale int) value.Type {
	if scale == 0 {
		return value.Integer
	}
	return value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: scale}
}

// commonType returns the type that holds the values of both.
func commonType(a, b value.Type) (value.Type, bool) {
	switch {
	case a.Numeric() && b.Numeric():
		return decimal(max(a.Scale, b.Scale)), true
	case a.IsNumber() && b.IsNumber():
		return value.Double, true
	}
	return value.Type{Kind: a.Kind, Scale: max(a.Scale, b.Scale)}, a.Kind == b.Kind
}

// overflow stops the reading of a file, because no value would be right.
func overflow(r *value.Record, of fmt.Stringer) int64 {
	r.Err = fmt.Errorf("`%s` does not fit in 64 bits: leave out such lines with `where`, or compute with float()", of)
	return value.Missing
}

// mapNumber applies a function to the present values of e. If that reports false, the result is too large.
func mapNumber(e *Expr, to value.Type, f func(int64) (int64, bool)) *Expr {
	if _, constant := e.Constant(); constant {
		if n, ok := f(e.Number()(nil)); ok {
			return numberConstant(to, n)
		}
	}
	return numbers(to, func() NumberFunc {
		of := e.Number()
		return func(r *value.Record) int64 {
			n := of(r)
			if n == value.Missing {
				return n
			}
			n, ok := f(n)
			if !ok {
				return overflow(r, e)
			}
			return n
		}
	})
}

// Convert gives a number another type, rounding half away from zero. It leaves any other expression as it is.
func (e *Expr) Convert(to value.Type) *Expr {
	switch from := e.Type; {
	case !from.IsNumber() || from.Scale == to.Scale && from.Numeric() == to.Numeric():
		return e
	case to.Kind == value.Float:
		return mapNumber(e, to, func(n int64) (int64, bool) { return value.FromFloat(from.Float64(n)), true })
	case from.Kind == value.Float:
		return mapNumber(e, to, func(n int64) (int64, bool) {
			f := math.Round(value.ToFloat(n) * math.Pow10(to.Scale))
			return int64(f), math.Abs(f) < 1<<63
		})
	case from.Scale < to.Scale:
		factor := value.Pow10(to.Scale - from.Scale)
		return mapNumber(e, to, func(n int64) (int64, bool) { return multiply(n, factor) })
	default:
		unit := value.Pow10(from.Scale - to.Scale)
		return mapNumber(e, to, func(n int64) (int64, bool) { return n/unit + n%unit/(unit/2), true })
	}
}

// AsFloat converts a number, or a condition as 1 or 0.
func (e *Expr) AsFloat() *Expr {
	if e.Type.Kind == value.Bool {
		e = numbers(value.Integer, e.Number)
	}
	return e.Convert(value.Double)
}

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

var exactOperators = map[string]func(a, b int64) (int64, bool){
	"+": value.Add, "*": multiply,
	"-": func(a, b int64) (int64, bool) { return value.Add(a, -b) },
	"%": func(a, b int64) (int64, bool) { //nolint:unparam // the others can overflow
		if b == 0 {
			return value.Missing, true
		}
		return a % b, true
	},
}

var floatOperators = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b }, "-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b }, "/": func(a, b float64) float64 { return a / b }, "%": math.Mod,
}

// arithmetic is exact, except for a division or a float. It is missing if a side is, or on a division by zero.
func arithmetic(n *ast.BinaryNode, a, b *Expr) (*Expr, error) {
	typ, same := commonType(a.Type, b.Type)
	operate := exactOperators[n.Operator]
	switch {
	case same && typ.Kind == value.Text && n.Operator == "+":
		return concatenate(literally(a), literally(b)), nil
	case same && typ.Kind == value.Timestamp && n.Operator == "-": // microseconds, as seconds
		typ = decimal(6)
	case !same || !typ.IsNumber():
		return nil, fmt.Errorf("`%s` needs two numbers, but has %s and %s: convert with int(), float() or text()", n, a.Type.Kind, b.Type.Kind)
	case typ.Kind == value.Float || n.Operator == "/":
		inexact := floatOperators[n.Operator]
		typ, a, b = value.Double, a.Convert(value.Double), b.Convert(value.Double)
		operate = func(x, y int64) (int64, bool) {
			result := value.FromFloat(inexact(value.ToFloat(x), value.ToFloat(y)))
			return result, result != value.Missing || y == 0
		}
	case n.Operator == "*":
		if typ = decimal(a.Type.Scale + b.Type.Scale); typ.Scale > maxScale {
			return nil, fmt.Errorf("`%s` would have %d decimal places: round() a side, or compute with float()", n, typ.Scale)
		}
	default:
		a, b = a.Convert(typ), b.Convert(typ)
	}
	return numbers(typ, func() NumberFunc {
		left, right := a.Number(), b.Number()
		return func(r *value.Record) int64 {
			x, y := left(r), right(r)
			if x == value.Missing || y == value.Missing {
				return value.Missing
			}
			result, ok := operate(x, y)
			if !ok {
				return overflow(r, n)
			}
			return result
		}
	}), nil
}

func (c *call) abs() *Expr {
	e := c.number()
	return mapNumber(e, e.Type, func(n int64) (int64, bool) { return max(n, -n), true })
}

func (c *call) round() *Expr { return c.number().Convert(decimal(c.integer(1, 0, 0, maxScale))) }

func (c *call) floor() *Expr {
	e := c.number()
	if e.Type.Kind == value.Float {
		return mapNumber(e, e.Type, func(n int64) (int64, bool) { return value.FromFloat(math.Floor(value.ToFloat(n))), true }).Convert(value.Integer)
	}
	unit := value.Pow10(e.Type.Scale)
	return mapNumber(e, value.Integer, func(n int64) (int64, bool) { return n/unit + min(0, max(-1, n%unit)), true })
}

// toInt and toFloat read text, and give a missing value if it is no number.
func (c *call) toInt() *Expr {
	switch e := c.any(0); e.Type.Kind {
	case value.Text:
		return textToNumber(e, value.Integer, func(text []byte) int64 {
			if n, ok := value.Integer.ParseNumber(text); ok {
				return n
			}
			return value.Missing
		})
	case value.Bool:
		return numbers(value.Integer, e.Number)
	}
	return c.floor()
}

func (c *call) toFloat() *Expr {
	if e := c.any(0); e.Type.Kind == value.Text {
		return textToNumber(e, value.Double, func(text []byte) int64 {
			if f, err := strconv.ParseFloat(string(text), 64); err == nil {
				return value.FromFloat(f)
			}
			return value.Missing
		})
	}
	return c.number().Convert(value.Double)
}

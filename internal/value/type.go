// Package value defines the types that fields, keys and columns have, and how their values are written as text.
package value

import "math"

// Kind is the family of a type.
type Kind uint8

// The kinds. In a Record, every kind but Text is held as an int64.
const (
	Text      Kind = iota
	Int            // the number itself
	Decimal        // the number times 10^Scale
	Timestamp      // microseconds since 1970, UTC
	Date           // days since 1970
	Bool           // 1 or 0
	Float          // what FromFloat returns

	// No job produces the rest, but a table may have them.

	Clock // a time of day
	Binary
	JSON
	UUID
	Other // the database alone knows what its text means
)

func (k Kind) String() string {
	return [...]string{"text", "integer", "decimal", "time", "date", "boolean", "floating-point number", "time of day", "binary", "JSON", "UUID", "value"}[k]
}

// Type is a kind with its size.
type Type struct {
	Kind  Kind
	Width int // characters of text, or digits of a number
	Scale int // digits after the point, of a decimal or of a timestamp's seconds
}

// MaxDigits is the width of an int64.
const MaxDigits = 19

// Integer is the type of an int64 with no smaller known bound.
var Integer = Type{Kind: Int, Width: MaxDigits}

// The other types that have no size.
var (
	Boolean = Type{Kind: Bool}
	Double  = Type{Kind: Float}
)

// IsNumber reports whether values of the type can be computed with.
func (t Type) IsNumber() bool { return t.Numeric() || t.Kind == Float }

// Numeric reports whether values of the type can be added exactly.
func (t Type) Numeric() bool { return t.Kind == Int || t.Kind == Decimal }

// Missing stands for an absent number. Absent text is empty.
const Missing = math.MinInt64

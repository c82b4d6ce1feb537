// Package expr compiles the expressions of a job file into typed closures over a value.Record.
package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"logmill/internal/value"
)

// A TextFunc evaluates an expression. It may keep a cache, so it belongs to one goroutine.
type TextFunc func(*value.Record) []byte

// A NumberFunc is a TextFunc for numbers and times.
type NumberFunc func(*value.Record) int64

// A ConditionFunc is a TextFunc for conditions.
type ConditionFunc func(*value.Record) bool

// An Expr is a checked expression. The function that suits its type makes a closure for it. A condition has a Number too.
type Expr struct {
	Type      value.Type
	Text      func() TextFunc
	Number    func() NumberFunc
	Condition func() ConditionFunc
	// Grain is set if the expression is the event's time, or a bucket of it.
	Grain Grain

	node ast.Node
	// depends says what the names in it stand for, where a job decides that.
	depends []string
	// join is set for a lookup's row and for a Column of it.
	join   join
	column value.Field
}

// Meaning is String, with what its names stand for.
func (e *Expr) Meaning() string {
	if e == nil {
		return ""
	}
	return strings.Join(append([]string{e.String()}, e.depends...), "; ")
}

// String returns the expression in a spelling that does not depend on spaces or quotes.
func (e *Expr) String() string {
	if e == nil || e.node == nil { // a lookup's row is not written
		return ""
	}
	return e.node.String()
}

func fieldAt(field value.Field) *Expr {
	slot := field.Slot
	if field.Type.Kind == value.Text {
		return text(func(r *value.Record) []byte { return r.Text[slot] })
	}
	return number(field.Type, func(r *value.Record) int64 { return r.Number[slot] })
}

// text and number wrap closures that keep no state.
func text(f TextFunc) *Expr { return &Expr{Text: func() TextFunc { return f }} }

func number(t value.Type, f NumberFunc) *Expr {
	return numbers(t, func() NumberFunc { return f })
}

// numbers returns an Expr of any type but text.
func numbers(t value.Type, build func() NumberFunc) *Expr {
	e := &Expr{Type: t, Number: build}
	if t.Kind == value.Bool {
		e.Condition = func() ConditionFunc {
			of := build()
			return func(r *value.Record) bool { return of(r) == 1 }
		}
	}
	return e
}

func textConstant(s string) *Expr {
	if s == "-" { // how logs and keys spell a missing value
		s = ""
	}
	constant := []byte(s)
	return text(func(*value.Record) []byte { return constant })
}

func numberConstant(t value.Type, n int64) *Expr {
	return number(t, func(*value.Record) int64 { return n })
}

func decimalConstant(f float64) *Expr {
	spelt := strconv.FormatFloat(math.Abs(f), 'f', -1, 64)
	_, fraction, _ := strings.Cut(spelt, ".")
	t := value.Type{Kind: value.Decimal, Width: value.MaxDigits, Scale: len(fraction)}
	if t.Scale < value.MaxDigits {
		if n, ok := t.ParseNumber([]byte(spelt)); ok {
			return numberConstant(t, n)
		}
	}
	return numberConstant(value.Double, value.FromFloat(f))
}

// Constant returns the value of a number that is written out.
func (e *Expr) Constant() (float64, bool) {
	switch n := e.node.(type) {
	case *ast.IntegerNode:
		return float64(n.Value), true
	case *ast.FloatNode:
		return n.Value, true
	}
	return 0, false
}
